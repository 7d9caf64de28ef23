package kv

import (
	"cmp"
	"maps"
	"slices"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/idset"
)

// writerBytes is about what one writer adds to an encoded vector.
const writerBytes = 12

// summary is what a member that asks for a sync has.
type summary struct {
	Sum uint64 `cbor:"1,keyasint"`
	// Seen is its vector. If that is large, it is only the writers of most of its values, which spares
	// the peer from sending those again, and Shards has the fingerprint of each shard.
	Seen   idset.Set `cbor:"2,keyasint"`
	Shards []uint64  `cbor:"3,keyasint,omitempty"`
}

// Digest covers the dead ids by their count. Without that, a member that missed both
// a put and its delete would look up to date, and would take the put from a stale peer.
func (s *Store) Digest() uint32 {
	view := s.View()
	if view.seenCount == 0 {
		return 0
	}
	return max(uint32(view.sum^hashID(idset.ID{Seq: view.seenCount})), 1)
}

// Summary stays small however many runs have written.
func (s *Store) Summary() []byte {
	view, seen := s.snapshot()
	if ids, fits := seen.whole(s.wholeBytes); fits {
		return encode(summary{Sum: view.sum, Seen: ids})
	}
	ours := summary{Sum: view.sum, Seen: seen.of(view.largestWriters(s.wholeBytes / writerBytes))}
	for i := range seen {
		ours.Shards = append(ours.Shards, seen[i].fingerprint())
	}
	return encode(ours)
}

func (s *Store) snapshot() (*View, *vector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.View(), s.state.seen.snapshot()
}

// largestWriters returns up to this many writers, by the size of their live versions.
func (v *View) largestWriters(count int) []disseminate.Origin {
	sizes := map[disseminate.Origin]int{}
	for e := range v.from("") {
		for _, held := range e.versions {
			sizes[held.ID.Origin] += held.charge()
		}
	}
	writers := slices.SortedFunc(maps.Keys(sizes), func(a, b disseminate.Origin) int {
		return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b))
	})
	return writers[:min(count, len(writers))]
}

// stale returns the shards of a snapshot in which the summary's member may lack something.
func (theirs *summary) stale(view *View, seen *vector) (stale [shards]bool) {
	for i := range seen {
		switch ours := &seen[i]; {
		case ours.seen.IsZero():
		case len(theirs.Shards) == shards:
			stale[i] = theirs.Shards[i] != ours.fingerprint()
		default:
			stale[i] = theirs.Sum != view.sum || !ours.seen.Without(theirs.Seen).IsZero()
		}
	}
	return stale
}
