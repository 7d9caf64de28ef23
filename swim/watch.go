package swim

import "net/netip"

// brokenWatchPeriods is how long to wait before trying a faulty path to the successor again.
const brokenWatchPeriods = 10

// watch is the idle stream that each member holds to its successor on the
// ring. When a process dies its kernel closes the stream at once, which is a
// hint to probe now. It never decides anything alone.
type watch struct {
	target *Member
	// proven says that the target's run has answered on the stream.
	proven    bool
	due       Time
	notBefore Time // spares a ring in flux a handshake for each change
}

func (w *watch) release(m *Member) {
	if w.target != nil && w.target.ID == m.ID {
		w.target, w.proven = nil, false
	}
}

func (d *Detector) reconsiderWatch() {
	next := d.table.After(d.table.self, 1)
	if w := &d.watch; d.admitted && (w.target == nil || w.target.ID != next.ID) {
		w.due = min(w.due, max(d.now, w.notBefore))
	}
}

func (d *Detector) watchSuccessor() {
	w, next := &d.watch, d.table.After(d.table.self, 1)
	if w.target != nil {
		d.cancel(d.findProbe(w.target.ID, watching))
	}
	if next.ID == d.table.self {
		w.target, w.proven, w.due = nil, false, Never
		return
	}
	w.proven = w.proven && w.target.ID == next.ID
	w.target, w.notBefore = next, d.now+d.timing.ProbePeriod/10
	w.due = d.now + brokenWatchPeriods*d.timing.ProbePeriod
	d.host.Watch(next.Addr)
	d.start(&probe{purpose: watching, target: next, via: Stream, tries: 1, wait: d.timing.StallTimeout,
		answered: func(Sender, *Ack) {
			if w.target != next {
				return
			}
			w.proven = true
			d.testPath(next, func() {
				if w.target == next && w.proven {
					w.due = Never
					d.reconsiderWatch()
				}
			})
		}})
}

// StreamClosed reports that an authenticated stream to an address was closed from the other end, or broke.
func (d *Detector) StreamClosed(addr netip.AddrPort) {
	w := &d.watch
	if !d.Admitted() || w.target == nil || w.target.Addr != addr {
		return
	}
	w.due = min(w.due, d.now+d.timing.ProbePeriod/4)
	if w.proven {
		w.proven = false
		d.cancel(d.findProbe(w.target.ID, detecting))
		d.detect(w.target, &probe{closed: true})
	}
}
