// Package upgrade gives the present agent data folders and calls that earlier
// versions wrote. The files under testdata never change: a new format adds a
// folder. Packets are in internal/transport's testdata. The tests need the e2e
// tag and root, since the saved addresses exist only in a testbed.
package upgrade
