package groups

import (
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
)

// event is one that waits for its turn, or is having it.
type event struct {
	eventlog.Event
	id      idset.ID
	lamport uint64
	source  *source
	// gap is set instead of the payload in the item that stands for lost events.
	gap *gap
}

// source is what the events of one batch have in common.
type source struct {
	member, topic string
	time          time.Time
}

func sourceOf(b *disseminate.Batch, at time.Time) *source { return &source{b.Member, b.Topic, at} }

// eventOverhead is about the memory that an event takes beside its text.
const eventOverhead = 128

func (e *event) size() int { return eventOverhead + len(e.Key) + len(e.Payload) }

// keyState is what is happening to a key's first event.
type keyState uint8

const (
	idle     keyState = iota // there is none
	ready                    // it is in line for a consumer, or parked
	out                      // a consumer has it
	resting                  // it failed, and waits for its next try
	settling                 // it is done, and that is on its way to the disk
)

// key is the events with one key, of which only the first is ever delivered.
type key struct {
	name  string
	slot  uint16
	state keyState
	queue []*event
	bytes int
	// resume is the position in the log before which all its events are queued or done.
	resume uint64

	// These are about the first event.
	failures int
	last     *delivery
	retryAt  time.Time
	// retryIndex is its place among the retries while it rests.
	retryIndex int
}

// offer puts an idle key in line for its consumer, or lets it go if it has nothing for us to do.
func (p *participant) offer(k *key) {
	k.state = idle
	if k == p.gaps.key {
		p.offerGap()
		return
	}
	for len(k.queue) > 0 && (p.strays[k] || p.progress.Done.Has(k.queue[0].id)) {
		p.pop(k) // another member has handled it, or will
	}
	switch {
	case p.strays[k]:
		delete(p.keys, k.name)
		delete(p.strays, k)
		if p.held[k.slot] {
			p.rewind() // the slot came back while the event was out
		}
	case len(k.queue) > 0:
		p.seated(p.seats[k.slot]).line(k)
	case p.behind[k]:
		p.starving[k] = true
	default:
		delete(p.keys, k.name)
	}
}

func (p *participant) pop(k *key) {
	first := k.queue[0]
	p.lapse(k)
	delete(p.tried, first.id)
	k.queue[0], k.queue, k.failures, k.last = nil, k.queue[1:], 0, nil
	k.bytes, p.bytes = k.bytes-first.size(), p.bytes-first.size()
}

// reseat lines the keys up anew, after a change of who holds what.
func (p *participant) reseat() {
	for _, c := range p.consumers {
		c.ready = nil
	}
	clear(p.parked)
	for _, k := range p.keys {
		if !p.held[k.slot] {
			p.strays[k] = true
			delete(p.behind, k)
			delete(p.starving, k)
		}
		if k.state == resting && p.strays[k] {
			p.retries.remove(k)
			k.state = idle
		}
		if k.state == idle || k.state == ready {
			p.offer(k)
		}
	}
	if k := p.gaps.key; k != nil && k.state == ready {
		p.offer(k)
	}
	p.gaps.suspected = true
}
