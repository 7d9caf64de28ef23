package groups

import (
	"maps"

	"github.com/swimd/swimd/internal/idset"
)

// lapsed remembers the deliveries that were put back when the group's last consumer
// went. Their receipts count until the events go out again, so a script may read, hang up, and then ack.
type lapsed struct {
	events map[idset.ID]receipt
	gap    *delivery
}

// lapse keeps the last delivery of a key that we are letting go, unless another member may make the next.
func (p *participant) lapse(k *key) {
	switch d := k.last; {
	case d == nil || !p.alone || p.done(d.event):
	case d.event.gap != nil:
		p.lapsed.gap = d
	default:
		p.lapsed.events[d.event.id] = d.receipt
	}
}

// forgetLapsed drops the receipts that are of no more use.
func (p *participant) forgetLapsed() {
	maps.DeleteFunc(p.lapsed.events, func(id idset.ID, _ receipt) bool { return !p.alone || p.progress.Done.Has(id) })
}

// settleLapsed reports whether the receipt is a lapsed one. A nack has nothing left to do.
func (p *participant) settleLapsed(r receipt, ok bool) bool {
	if d := p.lapsed.gap; d != nil && d.receipt == r {
		if ok {
			p.next.late.Union(d.event.gap.ids)
		}
		return true
	}
	if p.lapsed.events[r.id] != r {
		return false
	}
	if ok && !p.progress.Done.Has(r.id) {
		p.next.late.Add(idset.One(r.id))
		p.counts.Acknowledged++
	}
	return true
}
