// Package testbed makes a network of hosts on one Linux machine, and breaks it
// on demand. It needs root, and the programs ip and nft.
//
// Each host is a network namespace on a bridge. The bridge has a namespace of
// its own and no route out, so nothing here touches the machine's network.
// The namespaces have no names and the processes die with their parent: even
// after SIGKILL, the kernel leaves nothing behind.
package testbed
