package swim

import "math/bits"

// rounds numbers the protocol periods. All members advance together: whoever
// hears a higher number takes it, and starts its period then.
type rounds struct {
	number    uint32
	next      Time
	notBefore Time // bounds the probing that a jumping number can cause
	// partner is probed at waitUntil, unless its own ping has come by then.
	partner   ID
	waitUntil Time
}

// startRound pairs off the ring by folding it at a point that the round's
// number gives. Everyone folds alike, so every member is probed in every
// period. In each pair one pings first, and that one exchange shows both alive.
func (d *Detector) startRound(number uint32) {
	period := d.timing.ProbePeriod
	d.rounds.number, d.rounds.next = number, d.now+period
	if !d.admitted || d.now < d.rounds.notBefore {
		return
	}
	d.rounds.notBefore = d.now + period/4
	if d.table.Live() > 1 {
		d.pairOff()
	}
	d.publishHealth()
	d.planRedial()
}

func (d *Detector) pairOff() {
	self, live := d.table.self, d.table.Live()
	dice := scramble(uint64(d.rounds.number)) // the same for every member
	// Scaling, unlike a remainder, gives nearly the same fold in nearly the same views.
	fold, _ := bits.Mul64(dice, uint64(live))
	if live == 2 {
		fold = 1 // the other fold would leave both on it
	}
	// The places of two partners add up to the fold, so ours is fold - 2·place steps on.
	place := d.table.rank(self) - 1
	steps := (int(fold) + 2*(live-place)) % live
	if steps == 0 {
		return // on the fold, with no partner
	}
	if steps == 2 {
		// The member between us and our partner is on the fold.
		d.probeInTurn(d.table.After(self, 1))
	}
	partner := d.table.After(self, steps)
	if (self < partner.ID) == (dice%2 == 0) {
		d.probeInTurn(partner)
	} else {
		d.rounds.partner, d.rounds.waitUntil = partner.ID, d.now+min(2*d.Timeout(), d.timing.ProbePeriod/2)
	}
}

func (d *Detector) probeInTurn(m *Member) {
	d.detect(m, &probe{round: d.rounds.number, tries: directTries})
}

func (d *Detector) probePartner() {
	d.rounds.waitUntil = Never
	if m := d.table.Get(d.rounds.partner); m != nil && m.State.Status.Live() {
		d.probeInTurn(m)
	}
}

// Spare takes a ping that has just been received in place of this period's
// probe, if it is our partner's. The caller has nothing to learn from that peer.
func (d *Detector) Spare(from Sender, ping *Ping) {
	r := &d.rounds
	if r.waitUntil == Never || from.ID != r.partner || ping.Round != r.number {
		return
	}
	if m := d.table.Get(from.ID); m != nil && m.Run.Nonce == from.Nonce {
		r.waitUntil = Never
		d.health.improve()
	}
}

// Doubt probes a live member out of turn, because a peer has no record of it.
func (d *Detector) Doubt(m *Member) {
	if !d.young() {
		d.probeNow(m)
	}
}

func (d *Detector) probeNow(m *Member) {
	if m.ID != d.table.self && !d.crowded() {
		d.detect(m, &probe{tries: directTries})
	}
}

// detect opens a probe that can end in a verdict, unless one is open already.
func (d *Detector) detect(m *Member, p *probe) {
	if d.findProbe(m.ID, detecting) != nil {
		return
	}
	p.purpose, p.target, p.toTrial, p.orStream = detecting, m, true, true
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
