// Package feed owns what subscribers pull by cursor: changes to members and
// services from a bounded ring (Feed), and published events from the log (Events).
//
// It knows nothing of HTTP, keeps no goroutine, and never makes the writer of
// the catalog or the log wait for a reader.
package feed

import (
	"crypto/rand"
	"strconv"
	"strings"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/recent"
)

// The ring forgets its oldest items past either bound. keptBytes counts all the memory that they hold.
const (
	keptItems = 8192
	keptBytes = 4 << 20
)

// Feed numbers the catalog's items from 0. A position is the number of the
// next item to read, and a cursor is a position with the feed's epoch.
type Feed struct {
	catalog *catalog.Catalog
	// epoch tells this run's cursors from those of another run or agent.
	epoch string
	// snapshots are by selection.
	snapshots recent.Cache[snapshot]

	mu    sync.Mutex
	ring  []*entry
	first uint64 // the number of ring[0]
	bytes int
	// waiting holds the subscriptions that have read all they want, under each
	// subject they want, so that an item touches only those that it wakes.
	waiting map[subject]map[*Subscription]struct{}
}

// New returns the feed of a catalog. A catalog has only one.
func New(c *catalog.Catalog) *Feed {
	f := &Feed{catalog: c, epoch: rand.Text()[:12], waiting: map[subject]map[*Subscription]struct{}{}}
	c.Observe(f.append)
	return f
}

func (f *Feed) append(item api.Item) {
	e := newEntry(&item)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, subject := range e.subjects {
		for s := range f.waiting[subject] {
			f.stopWaiting(s)
			s.position = f.end()
			s.signal()
		}
	}
	f.ring, f.bytes = append(f.ring, e), f.bytes+e.size
	f.trim()
}

func (f *Feed) trim() {
	for len(f.ring) > keptItems || f.bytes > keptBytes {
		f.bytes -= f.ring[0].size
		f.ring[0].size = 0
		f.ring[0], f.ring = nil, f.ring[1:]
		f.first++
	}
}

// end is the position after the newest item.
func (f *Feed) end() uint64 { return f.first + uint64(len(f.ring)) }

func (f *Feed) startWaiting(s *Subscription) {
	s.waiting = true
	for subject := range s.subjects {
		if f.waiting[subject] == nil {
			f.waiting[subject] = map[*Subscription]struct{}{}
		}
		f.waiting[subject][s] = struct{}{}
	}
}

func (f *Feed) stopWaiting(s *Subscription) {
	s.waiting = false
	for subject := range s.subjects {
		delete(f.waiting[subject], s)
		if len(f.waiting[subject]) == 0 {
			delete(f.waiting, subject)
		}
	}
}

func (f *Feed) cursor(position uint64) string {
	return f.epoch + "-" + strconv.FormatUint(position, 36)
}

// position reads a cursor, and reports whether this feed can have given it out.
func (f *Feed) position(cursor string) (uint64, bool) {
	digits, ours := strings.CutPrefix(cursor, f.epoch+"-")
	position, err := strconv.ParseUint(digits, 36, 64)
	return position, ours && err == nil && position <= f.end()
}
