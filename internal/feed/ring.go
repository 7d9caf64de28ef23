package feed

import (
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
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
