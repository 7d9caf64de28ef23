package feed

import (
	"crypto/rand"
	"strconv"
	"strings"
	"sync"

	"github.com/swimd/swimd/internal/chans"
)

// These bound what one take returns, but for its last item, and so what a reader that has stopped can hold on to.
const (
	takeItems = 256
	takeBytes = 1 << 20
)

// ring numbers items from 0, and keeps the latest. A position is the number of
// the next item to read, and a cursor is a position with the ring's epoch.
type ring struct {
	// epoch tells its cursors from those of another ring, run or agent.
	epoch    string
	maxBytes int

	mu      sync.Mutex
	entries []*entry
	first   uint64 // the number of entries[0]
	bytes   int
	// waiting holds the places that have read all they want, under each
	// subject they want, so that an item touches only those that it wakes.
	waiting map[subject]map[*place]struct{}
}

func newRing(maxBytes int) *ring {
	return &ring{epoch: rand.Text()[:12], maxBytes: maxBytes, waiting: map[subject]map[*place]struct{}{}}
}

// append needs the lock, as do trim and end.
func (r *ring) append(e *entry) {
	for subject := range e.subject.within {
		if len(r.waiting) == 0 {
			break
		}
		for p := range r.waiting[subject] {
			p.stopWaiting()
			p.position = r.end()
			p.signal()
		}
	}
	r.entries, r.bytes = append(r.entries, e), r.bytes+e.size
	r.trim()
}

func (r *ring) trim() {
	for len(r.entries) > keptItems || r.bytes > r.maxBytes {
		r.bytes -= r.entries[0].size
		r.entries[0].size = 0
		r.entries[0], r.entries = nil, r.entries[1:]
		r.first++
	}
}

// end is the position after the newest item.
func (r *ring) end() uint64 { return r.first + uint64(len(r.entries)) }

// endNow is end for a caller without the lock.
func (r *ring) endNow() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.end()
}

func (r *ring) cursor(position uint64) string {
	return r.epoch + "-" + strconv.FormatUint(position, 36)
}

// position reads a cursor, and reports whether this ring can have given it out.
func (r *ring) position(cursor string) (uint64, bool) {
	digits, ours := strings.CutPrefix(cursor, r.epoch+"-")
	position, err := strconv.ParseUint(digits, 36, 64)
	return position, ours && err == nil && position <= r.endNow()
}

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

func (p *place) signal() {
	chans.Signal(p.ready)
}
