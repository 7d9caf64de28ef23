package disseminate

import (
	"cmp"
	"math/bits"
	"slices"
)

// Source is how far a log has come in one origin's events.
type Source struct {
	Origin Origin `cbor:"1,keyasint"`
	Member string `cbor:"2,keyasint"`
	// Seq is the highest number delivered or skipped, and Skipped the highest skipped.
	Seq     uint64 `cbor:"3,keyasint"`
	Skipped uint64 `cbor:"4,keyasint,omitempty"`
	// Head is the last event delivered, until one is delivered that comes after it.
	Head uint64 `cbor:"5,keyasint,omitempty"`
	// Born is when the latest event was published.
	Born LogTime `cbor:"6,keyasint"`
}

// Vector is a version vector, sorted by origin.
type Vector []Source

func (v Vector) search(origin Origin) (int, bool) {
	return slices.BinarySearchFunc(v, origin, func(s Source, o Origin) int { return cmp.Compare(s.Origin, o) })
}

// get returns the zero Source for an origin that is unknown.
func (v Vector) get(origin Origin) Source {
	if i, found := v.search(origin); found {
		return v[i]
	}
	return Source{}
}

func (v Vector) covers(id EventID) bool {
	return id.Origin == localOrigin || v.get(id.Origin).Seq >= id.Seq
}

func (v *Vector) advance(to EventID, member string, born LogTime) *Source {
	i, found := v.search(to.Origin)
	if !found {
		*v = slices.Insert(*v, i, Source{Origin: to.Origin, Member: member, Born: born})
	}
	s := &(*v)[i]
	s.Seq, s.Born = max(s.Seq, to.Seq), max(s.Born, born)
	return s
}

func (v *Vector) apply(r *Record) {
	if r.Gap != nil {
		for _, skip := range r.Gap.Skips {
			v.advance(skip.Last, skip.Member, r.At-skip.Age).Skipped = skip.Last.Seq
		}
		return
	}
	if r.Batch.First.Origin == localOrigin {
		return
	}
	for _, id := range r.Batch.After {
		if i, found := v.search(id.Origin); found && (*v)[i].Head <= id.Seq {
			(*v)[i].Head = 0
		}
	}
	last := r.Batch.Last()
	v.advance(last, r.Batch.Member, r.born()).Head = last.Seq
}

// heads returns the direct predecessors of an event that an origin publishes now.
// Those born before since have long expired, and nobody will deliver them any more.
func (v Vector) heads(own Origin, since LogTime) (heads []EventID) {
	for _, s := range v {
		if s.Head > 0 && s.Origin != own && s.Born >= since {
			heads = append(heads, EventID{Origin: s.Origin, Seq: s.Head})
		}
	}
	return heads
}

// pruned returns a copy without the origins whose latest event was born before since.
func (v Vector) pruned(since LogTime) Vector {
	return slices.DeleteFunc(slices.Clone(v), func(s Source) bool { return s.Born < since })
}

func (v Vector) ids() []EventID {
	ids := make([]EventID, len(v))
	for i, s := range v {
		ids[i] = EventID{Origin: s.Origin, Seq: s.Seq}
	}
	return ids
}

// digest is a fingerprint of the origins with an event born since then. It is 0 if there are none.
func (v Vector) digest(since LogTime) (digest uint32) {
	const odd = 0x9e3779b97f4a7c15
	for _, s := range v {
		if s.Born >= since {
			high, low := bits.Mul64(uint64(s.Origin)+s.Seq*odd, odd)
			digest ^= uint32(high ^ low>>32)
		}
	}
	return digest
}
