package disseminate

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/swimd/swimd/swim"
)

const (
	// sendsPerDoubling is SWIM's λ: a change rides on λ·log2(n) packets.
	sendsPerDoubling = 3
	// maxRumours bounds the changes waiting for a ride. Repair spreads those that are crowded out.
	maxRumours = 128
)

// Piggyback spreads recent changes on pings and acks, like an infection.
type Piggyback struct {
	table      *swim.Table
	maxPayload int
	rumours    []rumour // the newest last
}

// rumour names a change and does not hold it: what is sent is read from the
// table, so one rumour stands for all the changes to its member.
type rumour struct {
	// before is the member's version before the first of those changes.
	before swim.Version
	sends  int
}

// NewPiggyback returns an empty queue, whose load fits beside a ping in maxPayload bytes.
func NewPiggyback(table *swim.Table, maxPayload int) *Piggyback {
	return &Piggyback{table: table, maxPayload: maxPayload}
}

// Add queues a change.
func (p *Piggyback) Add(change swim.Change) {
	added := rumour{before: swim.Version{ID: change.New.ID}}
	if change.Old != nil {
		added.before = change.Old.Version()
	}
	if i := slices.IndexFunc(p.rumours, func(r rumour) bool { return r.before.ID == added.before.ID }); i >= 0 {
		added.before = p.rumours[i].before
		p.rumours = slices.Delete(p.rumours, i, i+1)
	} else if len(p.rumours) == maxRumours {
		p.rumours = slices.Delete(p.rumours, 0, 1)
	}
	p.rumours = append(p.rumours, added)
}

// Take returns the load for one packet: least sent first, and newest first among those.
func (p *Piggyback) Take(now swim.Time) []*swim.Update {
	slices.SortStableFunc(p.rumours, func(a, b rumour) int { return cmp.Compare(b.sends, a.sends) })
	var load []*swim.Update
	room := p.maxPayload
	for i := len(p.rumours) - 1; i >= 0; i-- {
		r := &p.rumours[i]
		if m := p.table.Get(r.before.ID); m != nil {
			u := p.table.Update(now, m, r.before)
			if u.Size() > p.maxPayload {
				u = p.table.Update(now, m, m.Version()) // the version alone makes the peer ask
			}
			if room -= u.Size(); room < 0 && len(load) > 0 {
				break
			}
			load = append(load, u)
		}
		r.sends++
	}
	p.retire()
	return load
}

// Spare counts every change as sent, to a peer whose digest shows that it has them all.
func (p *Piggyback) Spare() {
	for i := range p.rumours {
		p.rumours[i].sends++
	}
	p.retire()
}

func (p *Piggyback) retire() {
	limit := sendsPerDoubling * bits.Len(uint(p.table.Live()))
	p.rumours = slices.DeleteFunc(p.rumours, func(r rumour) bool { return r.sends >= limit })
	if len(p.rumours) == 0 {
		p.rumours = nil // an idle member keeps no array
	}
}
