package swim

import (
	"slices"
)

// This file is the accuser's side of an indirect probe. witness.go is the other.

// witness is what an accuser knows of one member that it asked.
type witness struct {
	member *Member
	// heardAt is when it last reported, or else when it was chosen.
	heardAt  Time
	reported bool
	pings    int
	dial     Dial
}

// chooseWitnesses replaces the witnesses that have gone quiet. Replacements
// are first sought among members just heard, who are on our side of any partition.
func (d *Detector) chooseWitnesses(p *probe) {
	t := p.trial
	quiet := d.now - 3*d.volleyInterval(p, finding{}) - d.Timeout()
	previous := t.witnesses
	t.witnesses = slices.DeleteFunc(slices.Clone(previous), func(w *witness) bool { return w.heardAt < quiet })
	if t.volleys > 0 {
		for id := range d.heard.newest(2) {
			d.callWitness(p, d.table.Get(id), previous)
		}
	}
	// Those that went quiet are asked again only if there is nobody else.
	d.callRandomWitnesses(p, previous)
	d.callRandomWitnesses(p, nil)
}

func (d *Detector) callRandomWitnesses(p *probe, avoid []*witness) {
	live := d.table.Live()
	first := 1 + d.rand.IntN(live)
	for i := 0; i < live && len(p.trial.witnesses) < d.timing.Witnesses; i++ {
		d.callWitness(p, d.table.After(d.table.self, first+i), avoid)
	}
}

// callWitness adds a member to a trial, if it is fit to testify and there is room.
func (d *Detector) callWitness(p *probe, m *Member, avoid []*witness) {
	if m == nil || m.State.Status != Alive || m.State.Shaky || m.ID == d.table.self || m.ID == p.target.ID {
		return
	}
	t := p.trial
	is := func(w *witness) bool { return w.member.ID == m.ID }
	if len(t.witnesses) < d.timing.Witnesses && !slices.ContainsFunc(avoid, is) && !slices.ContainsFunc(t.witnesses, is) {
		t.witnesses = append(t.witnesses, &witness{member: m, heardAt: d.now})
	}
}

func (d *Detector) onReport(from Sender, report *Report) {
	p := d.probeWhere(func(p *probe) bool { return p.seq == report.Seq && p.trial != nil })
	if p == nil {
		return
	}
	if report.Acked {
		d.finish(p, from, nil)
		return
	}
	for _, w := range p.trial.witnesses {
		if w.member.ID == from.ID {
			w.heardAt, w.reported, w.pings, w.dial = d.now, true, max(w.pings, report.Pings), report.Dial
		}
	}
}
