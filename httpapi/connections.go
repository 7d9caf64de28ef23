package httpapi

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync/atomic"
)

// maxConnections bounds the open connections on the Unix socket, and apart from
// them those on TCP, so that a flood from the network cannot lock out the operator.
const maxConnections = 4096

// caller is what a connection tells of whoever made it.
type caller struct {
	unix  bool
	level level      // on the Unix socket
	addr  netip.Addr // on TCP
	// surplus is set on a connection past the limit, which is only told so.
	surplus bool
}

type callerKey struct{}

func callerOf(r *http.Request) caller { return r.Context().Value(callerKey{}).(caller) }

// connections counts the open connections, and identifies each one's caller once.
type connections struct {
	limit     int64
	unix, tcp atomic.Int64
}

func (cs *connections) count(c net.Conn) *atomic.Int64 {
	if isUnix(c.LocalAddr()) {
		return &cs.unix
	}
	return &cs.tcp
}

func (cs *connections) open(ctx context.Context, c net.Conn) context.Context {
	from, n := identify(c), cs.count(c).Add(1)
	from.surplus = n > cs.limit
	if n > 2*cs.limit {
		c.Close() // refusals are bounded too
	}
	return context.WithValue(ctx, callerKey{}, from)
}

func (cs *connections) track(c net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		cs.count(c).Add(-1)
	}
}

func identify(c net.Conn) caller {
	if socket, ok := c.(*net.UnixConn); ok {
		if uid, ok := peerUID(socket); ok && (uid == 0 || uid == os.Geteuid()) {
			return caller{unix: true, level: owner}
		}
		return caller{unix: true, level: writer}
	}
	remote, _ := c.RemoteAddr().(*net.TCPAddr)
	return caller{addr: remote.AddrPort().Addr().Unmap().WithZone("")}
}

// peerUID asks the kernel which user is at the other end.
func peerUID(c *net.UnixConn) (uid int, ok bool) {
	raw, err := c.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { uid, ok = socketUID(int(fd)) })
	}
	return uid, ok && err == nil
}

func isUnix(addr net.Addr) bool { return addr.Network() == "unix" }
