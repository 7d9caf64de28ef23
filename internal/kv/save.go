package kv

import (
	"maps"
	"slices"
	"strconv"
	"unique"

	"github.com/swimd/swimd/internal/idset"
	"github.com/swimd/swimd/internal/store"
)

// seenIDs is keyed by the cluster's name, and has its vector as of when that was last small.
const seenIDs store.Table[idset.Set] = "seen values"

// tables says where one cluster's values are saved, so that renaming a cluster carries none into another.
type tables struct {
	cluster string
	values  store.Table[[]version]
	// shards has, by number, those that have changed since.
	shards store.Table[idset.Set]
}

func tablesOf(cluster string) tables {
	return tables{cluster, store.Table[[]version]("values of " + cluster), store.Table[idset.Set]("seen values of " + cluster)}
}

func (s *Store) load(disk *store.Store) error {
	seen, err := seenIDs.Load(disk)
	if err != nil {
		return err
	}
	s.state.seenCount = s.state.seen.union(seen[s.tables.cluster])
	if err := s.tables.shards.Each(disk, func(_ string, ids idset.Set) { s.state.seenCount += s.state.seen.union(ids) }); err != nil {
		return err
	}
	s.state.seen.markSaved()
	s.state.savedCount = s.state.seenCount
	err = s.tables.values.Each(disk, func(key string, versions []version) {
		shareNames(versions)
		s.state.replace(key, nil, newEntry(key, versions))
		s.state.witness(latest(versions))
	})
	s.publish()
	return err
}

// shareNames keeps one copy of a member's name for all its versions.
func shareNames(versions []version) {
	for i := range versions {
		versions[i].Member = unique.Make(versions[i].Member).Value()
	}
}

func latest(versions []version) (stamp Stamp) {
	for _, v := range versions {
		if v.Lamport >= stamp.Lamport {
			stamp = Stamp{v.Lamport, v.Member}
		}
	}
	return stamp
}

func (s *state) hasUnsaved() bool { return s.seenCount != s.savedCount || len(s.unsaved) > 0 }

// Changes returns the edits that save the keys that have changed, and seen as of the same moment.
func (s *Store) Changes() []store.Edit {
	s.mu.Lock()
	if !s.state.hasUnsaved() {
		s.mu.Unlock()
		return nil
	}
	view, keys, seen := s.View(), s.state.unsaved, s.state.seen.snapshot()
	s.state.seen.markSaved()
	s.state.unsaved, s.state.savedCount = map[string]struct{}{}, s.state.seenCount
	s.mu.Unlock()

	edits := slices.Grow(s.vectorEdits(seen), len(keys))
	// In any other order, bbolt takes quadratic time over many new keys.
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if e := view.Get(key); e != nil {
			edits = append(edits, s.tables.values.Put(key, e.versions))
		} else {
			edits = append(edits, s.tables.values.Delete(key))
		}
	}
	return edits
}

func (s *Store) vectorEdits(seen *vector) (edits []store.Edit) {
	if ids, fits := seen.whole(s.wholeBytes); fits {
		return []store.Edit{seenIDs.Put(s.tables.cluster, ids)}
	}
	for i := range seen {
		if seen[i].unsaved {
			edits = append(edits, s.tables.shards.Put(strconv.Itoa(i), seen[i].seen))
		}
	}
	return edits
}
