package swim

import "math/bits"

// rounds numbers the protocol periods. All members advance together: whoever
// hears a higher number takes it, and starts its period then.
type rounds struct {
	number    uint32
	next      Time
	notBefore Time // bounds the probing that a jumping number can cause
}

// startRound probes the member that is this round's distance away on the ring.
// Everyone uses the same distance, so everyone is probed exactly once a period.
func (d *Detector) startRound(number uint32) {
	period := d.timing.ProbePeriod
	d.rounds.number, d.rounds.next = number, d.now+period
	if !d.admitted || d.now < d.rounds.notBefore {
		return
	}
	d.rounds.notBefore = d.now + period/4
	if others := d.table.Live() - 1; others > 0 {
		// Scaling, unlike a remainder, gives nearly the same distance in nearly the same views.
		distance, _ := bits.Mul64(scramble(uint64(number)), uint64(others))
		d.detect(d.table.After(d.table.self, 1+int(distance)), &probe{round: number, tries: directTries})
	}
	d.publishHealth()
	d.redialSome()
}

// Doubt probes a live member out of turn, because a peer has no record of it.
func (d *Detector) Doubt(m *Member) {
	if m.ID != d.table.self && !d.crowded() {
		d.detect(m, &probe{tries: directTries})
	}
}

// detect opens a probe that can end in a verdict, unless one is open already.
func (d *Detector) detect(m *Member, p *probe) {
	if d.findProbe(m.ID, detecting) != nil {
		return
	}
	p.purpose, p.target, p.judge, p.everyWay = detecting, m, true, true
	p.answered = func(from Sender, ack *Ack) {
		if ack != nil && from.Route.Via != Datagram {
			d.suspectPath(m)
		} else if p.round > 0 {
			d.health.answered(d.now, p)
		}
	}
	p.silent = func() { d.accuse(p, Failed) }
	d.start(p)
}
