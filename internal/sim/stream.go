package sim

import (
	"net/netip"
	"slices"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/swim"
)

const (
	// handshakeBytes is what each end sends to open and later close a TLS stream, headers included.
	handshakeBytes = 1300
	// frameBytes is a TLS record's overhead and a frame's length.
	frameBytes = 22 + 4
	// giveUpAfter is how long a kernel keeps resending before it breaks a stream.
	giveUpAfter = 2 * time.Minute
)

// stream is a TCP connection with TLS on it. The two ends learn of its close separately.
type stream struct {
	dialer, acceptor *agent
	addr             netip.AddrPort // as dialled
	remote           netip.AddrPort // the dialer, as the acceptor sees it
	knock            bool
	open             bool // the TLS handshake is done
	lastUsed         swim.Time
	out, back        pipe
}

// pipe is one direction of a stream. What is queued leaves together, in order.
type pipe struct {
	queued []*node.Packet
	bytes  int
	busy   bool
}

func (a *agent) find(route swim.Route) *stream {
	for _, s := range a.streams {
		if route.Via == swim.Stream && s.dialer == a && !s.knock && s.addr == route.Addr ||
			route.Via == swim.Inbound && s.acceptor == a && s.remote == route.Addr {
			return s
		}
	}
	return nil
}

func (a *agent) holds(s *stream) bool { return a != nil && a.alive() && slices.Contains(a.streams, s) }

func (a *agent) release(s *stream) {
	a.streams = slices.DeleteFunc(a.streams, func(other *stream) bool { return other == s })
}

func (a *agent) sendOnStream(to swim.Route, p *node.Packet) {
	s := a.find(to)
	if s == nil && to.Via == swim.Stream {
		s = &stream{dialer: a, addr: to.Addr}
		s.dial(node.DialTimeout, func(swim.Dial) {})
		s.closeWhenIdle()
	}
	if s != nil {
		s.send(a, p)
	}
}

func (a *agent) Knock(addr netip.AddrPort, p *node.Packet, timeout time.Duration) {
	s := &stream{dialer: a, addr: addr, knock: true}
	s.dial(timeout, func(outcome swim.Dial) { a.do(func(d *swim.Detector) { d.Knocked(addr, outcome) }) })
	s.send(a, p)
	a.host.cluster.After(2*timeout, func() { s.close(a) })
}

func (a *agent) Watch(addr netip.AddrPort) { a.watched = addr }

func (a *agent) HangUp(addr netip.AddrPort) {
	if s := a.find(swim.Route{Addr: addr, Via: swim.Stream}); s != nil {
		s.close(a)
	}
}

// transmit sends TCP packets from one host until they arrive, it is reset, or the sender no longer cares.
func (c *Cluster) transmit(from, to *Host, bytes int, retry time.Duration, cares func() bool, arrived, reset func()) {
	if !cares() {
		return
	}
	from.BytesSent += bytes
	switch delay, arrives := c.Network.Segment(c.Rand, from.Index, to.Index); {
	case c.Network.link(from.Index, to.Index).ResetTCP || retry > giveUpAfter/2:
		c.After(c.Network.Delay, reset)
	case arrives && !to.off:
		c.After(delay, arrived)
	default:
		c.After(retry, func() { c.transmit(from, to, min(bytes, SegmentSize), 2*retry, cares, arrived, reset) })
	}
}

// ends returns the pipe that one end writes, the other end, and the route by which that end sees the first.
func (s *stream) ends(from *agent) (*pipe, *agent, swim.Route) {
	if from == s.dialer {
		return &s.out, s.acceptor, swim.Route{Addr: s.remote, Via: swim.Inbound}
	}
	return &s.back, s.dialer, swim.Route{Addr: s.addr, Via: swim.Stream}
}

func (s *stream) send(from *agent, p *node.Packet) {
	c := from.host.cluster
	pipe, _, _ := s.ends(from)
	size, p := c.encode(p)
	pipe.queued, pipe.bytes, s.lastUsed = append(pipe.queued, p), pipe.bytes+size+frameBytes, c.now
	s.flush(from)
}

func (s *stream) flush(from *agent) {
	c := from.host.cluster
	pipe, to, route := s.ends(from)
	if !s.open || pipe.busy || len(pipe.queued) == 0 {
		return
	}
	batch := pipe.queued
	sent, acks := StreamBytes(pipe.bytes)
	pipe.queued, pipe.bytes, pipe.busy = nil, 0, true
	cares, reset := func() bool { return from.holds(s) }, func() { s.broke(from) }
	c.transmit(from.host, to.host, sent, SegmentRetry, cares, func() {
		if !to.holds(s) {
			c.transmit(to.host, from.host, TCPHeader, SegmentRetry, cares, reset, reset)
			return
		}
		to.host.BytesSent += acks
		for _, p := range batch {
			to.receive(route, p)
		}
		pipe.busy = false
		s.flush(from)
	}, reset)
}

// close closes one end, and tells the other.
func (s *stream) close(by *agent) {
	if !slices.Contains(by.streams, s) {
		return
	}
	by.release(s)
	if _, other, _ := s.ends(by); s.open {
		cares := func() bool { return other.holds(s) && !by.host.off }
		by.host.cluster.transmit(by.host, other.host, 0, SegmentRetry, cares, func() { s.broke(other) }, func() { other.release(s) })
	}
}

// broke tells one end that the stream is gone, or never opened.
func (s *stream) broke(at *agent) {
	if !at.holds(s) {
		return
	}
	at.release(s)
	switch {
	case at != s.dialer || s.knock:
	case s.open:
		at.do(func(d *swim.Detector) { d.StreamClosed(s.addr) })
	default:
		at.do(func(d *swim.Detector) { d.StreamFailed(s.addr) })
	}
}

func (s *stream) closeWhenIdle() {
	a := s.dialer
	c := a.host.cluster
	c.After(node.IdleTimeout, func() {
		switch {
		case !a.holds(s):
		case a.watched != s.addr && c.now-s.lastUsed >= node.IdleTimeout:
			s.close(a)
		default:
			s.closeWhenIdle()
		}
	})
}
