package feed

import "github.com/swimd/swimd/internal/chans"

// These bound what one take returns, but for its last item, and so what a reader that has stopped can hold on to.
const (
	takeItems = 256
	takeBytes = 1 << 20
)

// place is where one subscription is in one ring.
type place struct {
	ring     *ring
	subjects map[subject]bool
	// ready is the subscription's.
	ready chan<- struct{}
	// told is the position in the subscription's cursor.
	told uint64

	// Guarded by ring.mu. While it waits, position is stale: the item that ends
	// the wait sets it, so unrelated items never leave it behind the ring.
	position uint64
	waiting  bool
}

// taken is an entry and the position after it.
type taken struct {
	entry *entry
	after uint64
}

// take advances to a position past the next wanted entries, if the ring has kept them.
func (p *place) take() (batch []taken, position uint64, kept bool) {
	r := p.ring
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.waiting {
		return nil, r.end(), true
	}
	if p.position < r.first {
		return nil, 0, false
	}
	size := 0
	for _, e := range r.entries[p.position-r.first:] {
		if len(batch) == takeItems || size >= takeBytes {
			break
		}
		if p.position++; p.wants(e) {
			batch, size = append(batch, taken{e, p.position}), size+e.size
		}
	}
	p.rearm()
	return batch, p.position, true
}

func (p *place) wants(e *entry) bool {
	for subject := range e.subject.within {
		if p.subjects[subject] {
			return true
		}
	}
	return false
}

func (p *place) moveTo(position uint64) {
	p.ring.mu.Lock()
	defer p.ring.mu.Unlock()
	p.stopWaiting()
	p.position, p.told = position, position
	p.rearm()
}

func (p *place) leave() {
	p.ring.mu.Lock()
	defer p.ring.mu.Unlock()
	p.stopWaiting()
}

// rearm signals now if there is more to read, and else at the next wanted item.
func (p *place) rearm() {
	r := p.ring
	if p.position < r.end() {
		p.signal()
		return
	}
	p.waiting = true
	for subject := range p.subjects {
		if r.waiting[subject] == nil {
			r.waiting[subject] = map[*place]struct{}{}
		}
		r.waiting[subject][p] = struct{}{}
	}
}

func (p *place) stopWaiting() {
	p.waiting = false
	for subject := range p.subjects {
		delete(p.ring.waiting[subject], p)
		if len(p.ring.waiting[subject]) == 0 {
			delete(p.ring.waiting, subject)
		}
	}
}

func (p *place) signal() { chans.Signal(p.ready) }
