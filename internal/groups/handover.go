package groups

import (
	"slices"
	"time"
)

// witnessWait is how long a group's first consumers wait for a witness that does not answer.
const witnessWait = 2 * time.Second

// ownership is the slots in which this member may start events.
//
// A member gives up a slot the moment its view gives it to another, and then
// reports that view, behind its acknowledgements. It takes a slot only once all
// in the view have reported the same view. Notes arrive in causal order, so it
// then has all their progress too. A key of which another still has an event out waits for that alone.
type ownership struct {
	// own is our next report, as far as it is known before it is sent.
	own report
	// viewSince is when own.View last changed.
	viewSince time.Time
	seats     [slots]int16
	held      [slots]bool
	// alone says that no other member has consumers.
	alone bool
	// busy has the hashes that others are holding, and parked our keys that wait for them.
	busy   map[uint32]bool
	parked map[*key]bool
	// stale asks for another look at the reports, as does recheckAt.
	stale     bool
	recheckAt time.Time
}

// review lets this member act on a change of the reports, or of who is live.
func (g *group) review() {
	if g.local == nil {
		if !viewOf(g.liveReports()).unwitnessed() || !slices.Contains(g.all.members.witnesses(g.name), g.all.run()) {
			return
		}
		g.participate()
	}
	g.local.stale = true
}

// reconsider gives up and takes slots, as the reports allow.
func (p *participant) reconsider(now time.Time) {
	p.stale, p.recheckAt = false, time.Time{}
	p.countSeats()
	others := slices.DeleteFunc(p.liveReports(), func(r *report) bool { return r.Run == p.own.Run })
	p.alone = len(viewOf(others)) == 0
	p.forgetLapsed()
	place, _ := slices.BinarySearchFunc(others, p.own.Run, func(r *report, own run) int { return r.Run.compare(own) })
	v := viewOf(slices.Insert(slices.Clone(others), place, &p.own))
	var witnesses []run
	if v.unwitnessed() {
		witnesses = p.all.members.witnesses(p.name)
	}
	// A member with no part to play stays silent, whatever the others do.
	if id := v.id(); id != p.own.View && (p.own.consumers() > 0 || p.own.Ticket != p.sent.Ticket || slices.Contains(witnesses, p.own.Run)) {
		p.own.View, p.viewSince = id, now
		p.giveUp(v)
	}
	if p.own.consumers() > 0 && p.agreed(v, witnesses, now) {
		p.own.Joining = false
		p.take()
	}
	p.noteBusy(others)
}

// countSeats puts the consumers in our report. There are none while the others count us out, so we come back as a newcomer.
func (p *participant) countSeats() {
	var seats, benched []uint16
	live := p.all.members.live(p.own.Run)
	for _, c := range p.consumers {
		switch {
		case c.leaving || !live:
		case c.benchedUntil.IsZero():
			seats = append(seats, c.seat)
		default:
			benched = append(benched, c.seat)
		}
	}
	if own := &p.own; !slices.Equal(seats, own.Seats) || !slices.Equal(benched, own.Benched) {
		own.Joining = len(seats)+len(benched) > 0 && (own.Joining || own.consumers() == 0)
		own.Seats, own.Benched, own.Ticket = seats, benched, own.Ticket+1
	}
}

func (p *participant) giveUp(v view) {
	if p.own.consumers() == 0 {
		v = nil
	}
	p.seats = v.assign(p.own.Run.Member)
	for slot, seat := range p.seats {
		p.held[slot] = p.held[slot] && seat != elsewhere
	}
	p.reseat()
}

func (p *participant) agreed(v view, witnesses []run, now time.Time) bool {
	differs := func(from run) bool { return p.reports[from] == nil || p.reports[from].View != p.own.View }
	if slices.ContainsFunc(v, func(r *report) bool { return differs(r.Run) }) {
		return false
	}
	// While our log catches up, the witnesses' answers and other members' reports are behind all that it lacks.
	waited := min(now.Sub(p.viewSince), now.Sub(p.all.lateAt))
	if waited < witnessWait && slices.ContainsFunc(witnesses, differs) {
		p.recheckAt = now.Add(witnessWait - waited)
		return false
	}
	return true
}

func (p *participant) take() {
	for slot, seat := range p.seats {
		if seat != elsewhere && !p.held[slot] {
			p.held[slot] = true
			p.rewind()
		}
	}
}

func (p *participant) noteBusy(others []*report) {
	p.busy = map[uint32]bool{}
	for _, r := range others {
		for _, hash := range r.Holding {
			p.busy[hash] = true
		}
	}
	for k := range p.parked {
		if !p.busy[hashKey(k.name)] {
			delete(p.parked, k)
			p.offer(k)
		}
	}
}

// holding lists a key even if its slot has come back to us, since its last owner may not know that yet.
func (p *participant) holding() (hashes []uint32) {
	for k := range p.strays {
		if k.state == out {
			hashes = append(hashes, hashKey(k.name))
		}
	}
	slices.Sort(hashes)
	return hashes
}

// reportDue reports whether our report has news. A long list of held keys that has only just
// shrunk a little waits a millisecond for each, or every ack of a handover would repeat it.
func (p *participant) reportDue(now time.Time) bool {
	own, sent := &p.own, &p.sent
	own.Holding = p.holding()
	if own.Ticket != sent.Ticket || own.View != sent.View || own.Joining != sent.Joining {
		return true
	}
	held, was := len(own.Holding), len(sent.Holding)
	if at := p.sentAt.Add(time.Duration(held) * time.Millisecond); held < was && 8*held > 7*was && now.Before(at) {
		p.reportAt = at
		return false
	}
	return !slices.Equal(own.Holding, sent.Holding)
}
