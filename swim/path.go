package swim

import (
	"net/netip"
	"slices"
	"time"
)

// Fault is something that the path to a live member does not carry.
type Fault uint8

// The faults of a path.
const (
	DatagramsLost      Fault = iota // our datagrams do not reach it
	RepliesLost                     // its datagrams do not reach us
	LargeDatagramsLost              // only small datagrams reach it
	TCPBlocked                      // we cannot connect to it
)

const (
	// SmallPayload is the size up to which a datagram crosses any path that carries UDP at all.
	SmallPayload = 400
	// pathTestPings go unanswered before a fault is believed: at 30% loss, one time in 3,000.
	pathTestPings = 12
	maxProblems   = 64
	// problemPeriods is how long a fault is remembered without being seen again.
	problemPeriods = 120
)

// Problem is a fault on the path to an address.
type Problem struct {
	Addr  netip.AddrPort
	Fault Fault
	seen  Time
	// sure says that the peer answered some other way, so it is not simply down.
	sure bool
}

func (p Problem) is(addr netip.AddrPort, faults []Fault) bool {
	return p.Addr == addr && slices.Contains(faults, p.Fault)
}

// paths remembers the faults found, so that messages can take what is left.
type paths struct {
	problems []Problem
	// streamsOnly counts the peers found deaf to datagrams since any datagram was answered.
	streamsOnly int
}

// udpBlocked reports that so many peers are deaf to datagrams that the fault is likely to be near us.
func (p *paths) udpBlocked() bool { return p.streamsOnly >= 2 }

func (p *paths) find(addr netip.AddrPort, faults ...Fault) int {
	return slices.IndexFunc(p.problems, func(q Problem) bool { return q.is(addr, faults) })
}

func (p *paths) has(addr netip.AddrPort, faults ...Fault) bool { return p.find(addr, faults...) >= 0 }

func (p *paths) note(now Time, addr netip.AddrPort, fault Fault) {
	if i := p.find(addr, fault); i >= 0 {
		p.problems[i].seen = now
		return
	}
	p.problems = appendLatest(p.problems, Problem{Addr: addr, Fault: fault, seen: now, sure: fault != TCPBlocked}, maxProblems)
}

func (p *paths) clear(addr netip.AddrPort, faults ...Fault) {
	p.problems = slices.DeleteFunc(p.problems, func(q Problem) bool { return q.is(addr, faults) })
}

func (p *paths) expire(before Time) {
	p.problems = slices.DeleteFunc(p.problems, func(q Problem) bool { return q.seen < before })
}

func (p *paths) datagramAnswered(now Time, addr netip.AddrPort) {
	p.streamsOnly = 0
	p.clear(addr, DatagramsLost, RepliesLost)
	// Only an answer close to the failed dial shows that the peer was up for both.
	if i := p.find(addr, TCPBlocked); i >= 0 && now-p.problems[i].seen < time.Second {
		p.problems[i].sure = true
	}
}

// Problems returns the faults known on the paths to live members.
func (d *Detector) Problems() []Problem {
	return slices.DeleteFunc(slices.Clone(d.paths.problems), func(p Problem) bool { return !p.sure })
}

// Route returns the best way to send this many bytes of updates to an address.
func (d *Detector) Route(addr netip.AddrPort, size int) Route {
	p := &d.paths
	switch {
	case p.has(addr, DatagramsLost, RepliesLost):
		return Route{addr, Stream}
	case p.has(addr, TCPBlocked):
		return Route{addr, Datagram}
	case size > d.maxPayload || p.udpBlocked() || size > SmallPayload && p.has(addr, LargeDatagramsLost):
		return Route{addr, Stream}
	}
	return Route{addr, Datagram}
}

// StreamFailed reports that no stream could be opened to an address.
func (d *Detector) StreamFailed(addr netip.AddrPort) {
	d.paths.note(d.now, addr, TCPBlocked)
	d.joining.streamFailed(addr)
	if m := d.watch.target; d.Admitted() && m != nil && m.Addr == addr {
		d.probeNow(m)
	}
}

// suspectPath tests the path to a member that answered a probe only by stream.
func (d *Detector) suspectPath(m *Member) {
	if i := d.paths.find(m.Addr, DatagramsLost, RepliesLost); i >= 0 {
		d.paths.problems[i].seen = d.now
		return
	}
	d.testPath(m, func() {})
}

// testPath finds out what the path to a member carries, by trying large
// datagrams, then small ones, then a stream. It calls sound if all is well.
func (d *Detector) testPath(m *Member, sound func()) {
	if d.crowded() {
		return
	}
	d.cancel(d.findProbe(m.ID, testingPath))
	byStream := &probe{purpose: testingPath, target: m, via: Stream, tries: 1, wait: d.timing.SilenceTimeout,
		answered: func(_ Sender, ack *Ack) {
			fault := DatagramsLost
			if ack.HearsDatagrams {
				fault = RepliesLost
			}
			d.paths.clear(m.Addr, DatagramsLost, RepliesLost, LargeDatagramsLost)
			d.paths.note(d.now, m.Addr, fault)
			d.paths.streamsOnly++
		}}
	small := &probe{purpose: testingPath, target: m, tries: pathTestPings,
		answered: func(Sender, *Ack) { d.paths.note(d.now, m.Addr, LargeDatagramsLost) },
		silent:   func() { d.start(byStream) }}
	d.start(&probe{purpose: testingPath, target: m, tries: pathTestPings, padding: d.maxPayload,
		answered: func(Sender, *Ack) {
			d.paths.clear(m.Addr, LargeDatagramsLost)
			sound()
		},
		silent: func() { d.start(small) }})
}
