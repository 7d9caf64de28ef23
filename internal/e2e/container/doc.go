// Package container boots a real systemd as process 1 of a container, for tests
// and benchmarks. It needs Linux, root, debootstrap and systemd-nspawn.
//
// A container has no network but its own loopback until a test gives it one, and
// whatever is written in it is gone when it closes.
package container
