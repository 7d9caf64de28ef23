package kv

import (
	"math"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/idset"
)

const (
	// shards is part of the formats of syncs and checkpoints.
	shards = 256
	// wholeBytes is the size up to which a vector is sent and saved in one piece.
	wholeBytes = 12 << 10
)

// vector is the version vector of the whole store: every id that it has seen. Each run that writes
// adds to it for good, so it is cut by writer into shards, which are copied, compared and saved apart.
type vector [shards]shard

type shard struct {
	seen idset.Set
	// live is the XOR of the hashes of the ids that are not dead.
	live    uint64
	unsaved bool
	// frozen is set while a snapshot may share seen. It returns the hash and the size of its encoding.
	frozen func() (hash uint64, size int)
}

func shardOf(writer disseminate.Origin) int { return int(writer % shards) }

func (v *vector) has(id idset.ID) bool { return v[shardOf(id.Origin)].seen.Has(id) }

// add reports whether an id is new.
func (v *vector) add(id idset.ID) bool {
	if v.has(id) {
		return false
	}
	v[shardOf(id.Origin)].thaw().Add(idset.One(id))
	return true
}

// union returns how many of the ids are new.
func (v *vector) union(ids idset.Set) (count uint64) {
	var news [shards]idset.Set
	for span := range ids.Spans() {
		i := shardOf(span.Origin)
		for missing := range v[i].seen.Missing(span) {
			news[i].Add(missing)
			count += missing.Len()
		}
	}
	for i := range news {
		if !news[i].IsZero() {
			v[i].thaw().Union(news[i])
		}
	}
	return count
}

// thaw returns the ids, to be changed.
func (s *shard) thaw() *idset.Set {
	if s.unsaved = true; s.frozen != nil {
		s.seen, s.frozen = s.seen.Clone(), nil
	}
	return &s.seen
}

func (v *vector) markSaved() {
	for i := range v {
		v[i].unsaved = false
	}
}

// snapshot returns a copy that later changes leave alone. Only such a copy has outlines, and so fingerprints and a whole.
func (v *vector) snapshot() *vector {
	for i, s := range v {
		if s.frozen == nil && !s.seen.IsZero() {
			v[i].frozen = sync.OnceValues(func() (uint64, int) {
				data := encodeIDs(s.seen)
				return xxhash.Sum64(data), len(data)
			})
		}
	}
	return new(*v)
}

func encodeIDs(ids idset.Set) []byte {
	data, _ := ids.MarshalBinary() // it cannot fail
	return data
}

func (s *shard) outline() (hash uint64, size int) {
	if s.seen.IsZero() {
		return 0, 0
	}
	return s.frozen()
}

// fingerprint is the same on members that have the same live ids and the same dead ones in a shard.
func (s *shard) fingerprint() uint64 {
	hash, _ := s.outline()
	return hash ^ s.live
}

// whole returns all the ids, unless they take more than this many bytes.
func (v *vector) whole(room int) (ids idset.Set, fits bool) {
	for i := range v {
		_, size := v[i].outline()
		if room -= size; room < 0 {
			return idset.Set{}, false
		}
		ids.Union(v[i].seen)
	}
	return ids, true
}

// of returns the ids of some writers.
func (v *vector) of(writers []disseminate.Origin) (ids idset.Set) {
	for _, writer := range writers {
		var all idset.Set
		all.Add(idset.Span{Origin: writer, First: 1, Last: math.MaxUint64})
		ids.Union(all.Without(all.Without(v[shardOf(writer)].seen)))
	}
	return ids
}
