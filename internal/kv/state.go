package kv

import "github.com/swimd/swimd/internal/idset"

// Change is a difference that readers can see. Entry is nil if the key was deleted.
type Change struct {
	Key   string
	Entry *Entry
	Stamp
}

// state is a lattice: joins only add to seen, and an id that has left the live
// ones never returns. So any order and repetition of joins gives one result.
type state struct {
	View
	self string
	seen vector

	// changes have not been published. No checkpoint has the unsaved keys, or more than savedCount ids.
	changes    []Change
	unsaved    map[string]struct{}
	savedCount uint64
}

func newState(self string) state {
	return state{View: View{tree: newTree(), Latest: Stamp{Member: self}}, self: self, unsaved: map[string]struct{}{}}
}

// join removes a key's dead versions, and adds new ones. The caller adds both to seen.
func (s *state) join(key string, dead func(idset.ID) bool, added []version, cause Stamp) {
	before := s.Get(key)
	var versions []version
	for _, v := range before.live() {
		if !dead(v.ID) {
			versions = append(versions, v)
		}
	}
	if len(added) == 0 && len(versions) == len(before.live()) {
		return
	}
	after := newEntry(key, append(versions, added...))
	s.replace(key, before, after)
	s.unsaved[key] = struct{}{}
	if s.witness(cause); !after.looksLike(before) {
		s.changes = append(s.changes, Change{key, after, cause})
	}
}

// see reports whether an id is new.
func (s *state) see(id idset.ID) bool {
	if !s.seen.add(id) {
		return false
	}
	s.seenCount++
	return true
}

func (s *state) witness(stamp Stamp) {
	if stamp.Lamport > s.Latest.Lamport {
		s.Latest = stamp
	}
}

func (s *state) replace(key string, before, after *Entry) {
	s.count(before, -1)
	s.count(after, +1)
	if after == nil {
		s.tree.Delete(slot{key: key})
	} else {
		s.tree.ReplaceOrInsert(slot{key, after})
	}
}

func (s *state) count(e *Entry, sign int) {
	if e == nil {
		return
	}
	s.Counts.Keys += sign
	s.Counts.Bytes += sign * e.Size()
	s.Counts.Conflicts += sign * min(e.Conflicts(), 1)
	for _, v := range e.versions {
		hash := hashID(v.ID)
		s.sum ^= hash
		s.seen[shardOf(v.ID.Origin)].live ^= hash
	}
}

// freeze returns a view that later joins leave alone, and the changes since the last one.
func (s *state) freeze() (*View, []Change) {
	view, changes := s.View, s.changes
	view.tree, s.changes = s.tree.Clone(), nil
	return &view, changes
}
