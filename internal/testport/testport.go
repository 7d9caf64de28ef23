// Package testport owns the loopback ports that a test or a benchmark needs to
// stay free while nothing listens on them, such as those of a stopped agent.
//
// A port from binding port 0 will not do: once it is closed, the kernel may give
// it to any listener or outgoing connection. The product never imports this package.
package testport

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"syscall"

	"github.com/swimd/swimd/internal/transport"
)

// The range lies below the ports that kernels choose: from 32768 on Linux, and 49152 on macOS.
// Each even port is claimed by listening on the odd one after it. That
// excludes other test processes too, and lapses however the process ends.
const (
	first = 20000
	pairs = 6000
)

// Reserve returns an address that is free for TCP and UDP, and that nobody else is given until claim is closed.
func Reserve() (addr string, claim io.Closer, err error) {
	const tries = 100
	for range tries {
		port := uint16(first + 2*rand.IntN(pairs))
		if claim, err = reserve(port); err == nil {
			return loopback(port).String(), claim, nil
		}
	}
	return "", nil, fmt.Errorf("found no free port from %d to %d: %w", first, first+2*pairs, err)
}

func reserve(port uint16) (io.Closer, error) {
	claim, err := net.Listen("tcp", loopback(port+1).String())
	if err != nil {
		return nil, err
	}
	udp, tcp, err := transport.ListenBoth(loopback(port))
	if err != nil {
		claim.Close()
		return nil, err
	}
	udp.Close()
	tcp.Close()
	// A child that was forked meanwhile has copies of both sockets until it has started its program.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return claim, nil
}

func loopback(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
}
