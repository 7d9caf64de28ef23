package sim

import (
	"net/netip"
	"time"

	"github.com/swimd/swimd/swim"
)

// dial makes the TCP handshake, which the kernel answers, and then TLS's, which takes a running process.
func (s *stream) dial(timeout time.Duration, report func(swim.Dial)) {
	a := s.dialer
	c, from := a.host.cluster, a.host
	a.streams = append(a.streams, s)
	s.remote = netip.AddrPortFrom(from.Addr.Addr(), uint16(c.planned)|1<<15) // an ephemeral port
	connected := false
	end := func(outcome swim.Dial) {
		if a.holds(s) && !s.open {
			if !connected {
				report(outcome)
			}
			s.broke(a)
		}
	}
	c.After(timeout, func() { end(swim.Unanswered) })
	to := c.byAddr[s.addr]
	if to == nil {
		from.BytesSent += TCPHeader
		return
	}
	cares := func() bool { return a.holds(s) }
	refused := func() { end(swim.Refused) }
	var listener *agent // as it was when the SYN arrived
	onReply := func() {
		if listener == nil {
			refused()
			return
		}
		connected = true
		if a.holds(s) {
			report(swim.Accepted)
			s.secure(listener, cares, refused)
		}
	}
	onSYN := func() {
		listener = to.agent
		c.transmit(to, from, TCPHeader, SYNRetry, cares, onReply, func() {})
	}
	c.transmit(from, to, TCPHeader, SYNRetry, cares, onSYN, refused)
}

// secure makes the TLS handshake, which waits while the listener is paused.
func (s *stream) secure(b *agent, cares func() bool, reset func()) {
	from, to, c := s.dialer.host, b.host, b.host.cluster
	c.transmit(from, to, handshakeBytes, SegmentRetry, cares, func() {
		b.run(func() {
			c.transmit(to, from, handshakeBytes, SegmentRetry, cares, func() {
				if cares() {
					s.acceptor, s.open = b, true
					b.streams = append(b.streams, s)
					s.flush(s.dialer)
				}
			}, reset)
		})
	}, reset)
}
