package feed

import (
	"iter"
	"slices"
	"strings"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/kv"
)

// ringsApart stands between the cursors of the rings in that of a subscription.
const ringsApart = "_"

// Frame is one item as it is sent.
type Frame struct {
	// Cursor resumes the feed after this item. It is safe in a URL or a header.
	Cursor string
	// JSON is one line without its newline: an api.Item. It is shared between readers.
	JSON []byte
	// Rest, unless nil, yields what follows JSON in a line too large to hold, in parts that are each valid until the next.
	Rest iter.Seq[[]byte]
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
	prefixes  kv.Prefixes
	// places has one for each ring that it reads.
	places []*place
	ready  chan struct{}
	// placed is false until a snapshot or a cursor has given it a position in each.
	placed bool
}

// Subscribe returns a subscription to part of the catalog, and to the values under any prefixes
// given. It resumes after cursor. If the cursor is empty, expired or not this feed's, it starts with a
// snapshot instead, once that state is synced. Service names may be in any case. The caller must Close it.
func (f *Feed) Subscribe(sel catalog.Selection, cursor string, prefixes ...string) *Subscription {
	names := make([]string, len(sel.Services))
	for i, name := range sel.Services {
		names[i] = strings.ToLower(name)
	}
	slices.Sort(names)
	sel.Services = slices.Compact(names)

	s := &Subscription{feed: f, selection: sel, ready: make(chan struct{}, 1), placed: true}
	if s.readsCatalog() {
		s.enter(f.catalogRing, catalogSubjects(sel), cursor)
	}
	if len(prefixes) > 0 {
		s.prefixes = kv.Under(prefixes...)
		s.enter(f.valueRing, valueSubjects(s.prefixes), cursor)
	}
	s.ready <- struct{}{}
	return s
}

func (s *Subscription) readsCatalog() bool { return s.selection.Members || s.selection.Instances }

func (s *Subscription) enter(r *ring, subjects map[subject]bool, cursor string) {
	p, known := &place{ring: r, subjects: subjects, ready: s.ready}, false
	for part := range strings.SplitSeq(cursor, ringsApart) {
		if position, ours := r.position(part); ours {
			p.position, p.told, known = position, position, true
		}
	}
	s.places, s.placed = append(s.places, p), s.placed && known
}

// cursor resumes after all that Next has returned.
func (s *Subscription) cursor() (cursor string) {
	for i, p := range s.places {
		if i > 0 {
			cursor += ringsApart
		}
		cursor += p.ring.cursor(p.told)
	}
	return cursor
}

// Ready returns a channel that yields when Next may have something. Call it
// anew for each wait.
func (s *Subscription) Ready() <-chan struct{} {
	if s.placed {
		return s.ready
	} else if awaited := s.awaitedSync(); awaited != nil {
		return awaited
	}
	return alwaysReady
}

// awaitedSync returns the channel of a first sync that a snapshot must wait for, or nil.
func (s *Subscription) awaitedSync() <-chan struct{} {
	switch f := s.feed; {
	case s.readsCatalog() && !f.catalog.IsSynced():
		return f.catalog.Synced()
	case s.prefixes != nil && !f.values.IsReady():
		return f.values.Ready()
	}
	return nil
}

// Next returns the next frames, if any, without blocking. A reader that has
// fallen behind a ring gets a new snapshot.
func (s *Subscription) Next() (frames []Frame) {
	select {
	case <-s.ready: // each place signals again if it has more
	default:
	}
	if !s.placed {
		return s.snapshot()
	}
	for _, p := range s.places {
		batch, position, kept := p.take()
		if !kept {
			return append(frames, s.snapshot()...)
		}
		frames = slices.Grow(frames, len(batch))
		for _, t := range batch {
			p.told = t.after
			frames = append(frames, Frame{Cursor: s.cursor(), JSON: p.ring.json(t.entry)})
		}
		p.told = position
	}
	return frames
}

// Close ends the subscription.
func (s *Subscription) Close() {
	for _, p := range s.places {
		p.leave()
	}
}

func (s *Subscription) snapshot() []Frame {
	if s.awaitedSync() != nil {
		return nil
	}
	shared := s.shareSnapshot()
	for _, p := range s.places {
		p.moveTo(shared.positions[p.ring])
	}
	s.placed = true
	return []Frame{{s.cursor(), shared.json, shared.rest}}
}
