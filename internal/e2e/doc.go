// Package e2e tests the built program with real clients, peers, network
// namespaces and systemd. Its tests need root and the build tag e2e, and fail if
// a program is missing. They send only to loopback and to networks that they made.
package e2e
