package feed

import (
	"slices"
	"strings"

	"github.com/swimd/swimd/internal/catalog"
)

// batchItems bounds what one call of Next returns, and so what a reader that
// has stopped can hold on to.
const batchItems = 256

// Frame is one item as it is sent.
type Frame struct {
	// Cursor resumes the feed after this item. It is safe in a URL or a header.
	Cursor string
	// JSON is one line without its newline: an api.Item. It is shared between readers.
	JSON []byte
}

// Subscription is one reader's place in the feed. It holds no items, so a
// reader that stops costs nothing. It is for one goroutine:
//
//	for {
//		select {
//		case <-sub.Ready():
//			send(sub.Next())
//		case <-ctx.Done():
//			return
//		}
//	}
type Subscription struct {
	feed      *Feed
	selection catalog.Selection
	subjects  map[subject]bool
	ready     chan struct{}
	// placed is false until a snapshot or a cursor has given it a position.
	placed bool

	// Guarded by feed.mu. While it waits, position is stale: the item that ends
	// the wait sets it, so unrelated items never leave it behind the ring.
	position uint64
	waiting  bool
}

// Subscribe returns a subscription that resumes after cursor. If the cursor is
// empty, expired or not this feed's, it starts with a snapshot instead, once
// the catalog is synced. Service names may be in any case. The caller must Close it.
func (f *Feed) Subscribe(sel catalog.Selection, cursor string) *Subscription {
	names := make([]string, len(sel.Services))
	for i, name := range sel.Services {
		names[i] = strings.ToLower(name)
	}
	slices.Sort(names)
	sel.Services = slices.Compact(names)

	s := &Subscription{feed: f, selection: sel, subjects: selectedSubjects(sel), ready: make(chan struct{}, 1)}
	f.mu.Lock()
	defer f.mu.Unlock()
	s.position, s.placed = f.position(cursor)
	s.signal()
	return s
}

// Ready returns a channel that yields when Next may have something. Call it
// anew for each wait.
func (s *Subscription) Ready() <-chan struct{} {
	if !s.placed {
		return s.feed.catalog.Synced()
	}
	return s.ready
}

// Next returns the next frames, if any, without blocking. A reader that has
// fallen behind the ring gets a new snapshot.
func (s *Subscription) Next() []Frame {
	if !s.placed {
		return s.snapshot()
	}
	batch, kept := s.take()
	if !kept {
		return s.snapshot()
	}
	frames := make([]Frame, len(batch))
	for i, t := range batch {
		frames[i] = Frame{s.feed.cursor(t.after), s.feed.json(t.entry)}
	}
	return frames
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	s.feed.stopWaiting(s)
}

// taken is an entry and the position after it.
type taken struct {
	entry *entry
	after uint64
}

// take advances past the next wanted entries, if the ring has kept them.
func (s *Subscription) take() (batch []taken, kept bool) {
	f := s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if s.waiting {
		return nil, true
	}
	if s.position < f.first {
		return nil, false
	}
	for _, e := range f.ring[s.position-f.first:] {
		if len(batch) == batchItems {
			break
		}
		s.position++
		if slices.ContainsFunc(e.subjects, func(subject subject) bool { return s.subjects[subject] }) {
			batch = append(batch, taken{e, s.position})
		}
	}
	s.rearm()
	return batch, true
}

func (s *Subscription) snapshot() []Frame {
	f := s.feed
	if !f.catalog.IsSynced() {
		return nil
	}
	shared := f.snapshot(s.selection)
	f.mu.Lock()
	s.position, s.placed = shared.position, true
	s.rearm()
	f.mu.Unlock()
	return []Frame{{f.cursor(shared.position), shared.json}}
}

// rearm makes Ready yield now if there is more to read, and else at the next wanted item.
func (s *Subscription) rearm() {
	if s.position < s.feed.end() {
		s.signal()
		return
	}
	select {
	case <-s.ready:
	default:
	}
	s.feed.startWaiting(s)
}

func (s *Subscription) signal() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}
