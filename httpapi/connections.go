package httpapi

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"
	"syscall"
)

// maxConnections bounds the open connections on the Unix socket, and apart from
// them those on TCP, so that a flood from the network cannot lock out the operator.
const maxConnections = 4096

// connectionLimit leaves half of the process's descriptors to gossip, DNS and the disk.
func connectionLimit() int {
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // it fails only for a bad argument
	return int(min(maxConnections, files.Cur/4))
}

// caller is what a connection tells of whoever made it.
type caller struct {
	unix  bool
	level level      // on the Unix socket
	addr  netip.Addr // on TCP
	// surplus is set on a connection past the limit, which is only told so.
	surplus bool
	conn    net.Conn
}

type callerKey struct{}

func callerOf(r *http.Request) caller { return r.Context().Value(callerKey{}).(caller) }

// connections keeps the open connections within the limit. At the limit the one
// that has kept the agent waiting longest, for a request or its body, makes way
// for a newcomer. So only requests being answered, such as streams, can fill it.
type connections struct {
	limit     int
	mu        sync.Mutex
	unix, tcp pool
}

type pool struct {
	// open has each connection's place in waiting, or nil while it is being answered.
	open    map[net.Conn]*list.Element
	waiting list.List
}

func (cs *connections) pool(c net.Conn) *pool {
	if _, unix := asUnix(c); unix {
		return &cs.unix
	}
	return &cs.tcp
}

// open makes room for a connection, and identifies its caller once.
func (cs *connections) open(ctx context.Context, c net.Conn) context.Context {
	from, p := identify(c), cs.pool(c)
	from.conn = c
	cs.mu.Lock()
	defer cs.mu.Unlock()
	// The latest few are spared, since their requests may just not have been read yet.
	for len(p.open) >= cs.limit && p.waiting.Len() > cs.limit/8 {
		longest := p.waiting.Front().Value.(net.Conn)
		p.remove(longest)
		go longest.Close() // with TLS, closing writes, and so may wait
	}
	if p.open == nil {
		p.open = map[net.Conn]*list.Element{}
	}
	from.surplus = len(p.open) >= cs.limit
	p.open[c] = p.waiting.PushBack(c)
	return context.WithValue(ctx, callerKey{}, from)
}

// setWaiting says whether the agent now waits for the caller, or answers it.
func (cs *connections) setWaiting(c net.Conn, waiting bool) {
	p := cs.pool(c)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	switch place, open := p.open[c]; {
	case open && waiting && place == nil:
		p.open[c] = p.waiting.PushBack(c)
	case !waiting && place != nil:
		p.waiting.Remove(place)
		p.open[c] = nil
	}
}

func (cs *connections) track(c net.Conn, state http.ConnState) {
	switch state {
	case http.StateIdle:
		meterOf(c).setAnswering(false)
	case http.StateClosed:
		cs.mu.Lock()
		defer cs.mu.Unlock()
		cs.pool(c).remove(c)
	}
}

func (p *pool) remove(c net.Conn) {
	if place := p.open[c]; place != nil {
		p.waiting.Remove(place)
	}
	delete(p.open, c)
}

func identify(c net.Conn) caller {
	if socket, ok := asUnix(c); ok {
		if uid, ok := peerUID(socket); ok && (uid == 0 || uid == os.Geteuid()) {
			return caller{unix: true, level: owner}
		}
		return caller{unix: true, level: writer}
	}
	remote, _ := c.RemoteAddr().(*net.TCPAddr)
	return caller{addr: remote.AddrPort().Addr().Unmap().WithZone("")}
}

func asUnix(c net.Conn) (*net.UnixConn, bool) {
	if meter, ok := c.(*meteredConn); ok {
		c = meter.Conn
	}
	socket, ok := c.(*net.UnixConn)
	return socket, ok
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
