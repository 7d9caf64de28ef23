package kv

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/idset"
)

const (
	// keptWriters is how many earlier writers a clock names, unless its version replaced more than that at once.
	// Merging does not need the others: their versions are seen and not live.
	keptWriters = 8
	// minCharge is the least that a version counts towards api.MaxValuesBytes, and so bounds the number of keys.
	minCharge = 256
	// An upper bound on the encoded size of an id, and of the rest of a version but its texts.
	idSize, versionOverhead = 19, 64
)

// version is one write of one key. It is never modified once it is in the state.
type version struct {
	// ID's origin is the writer: a random number that lasts at most one run.
	ID    idset.ID `cbor:"1,keyasint"`
	Value []byte   `cbor:"2,keyasint,omitempty"`
	// Time is the writer's wall clock, in Unix nanoseconds. It only ranks concurrent versions.
	Time int64 `cbor:"3,keyasint"`
	// Past is the vector clock but for ID: each other writer's last version of the key that this one follows, latest first.
	Past []idset.ID `cbor:"4,keyasint,omitempty"`
	// Member and Lamport are those of the note, which is why a note leaves them out.
	Member  string `cbor:"5,keyasint,omitempty"`
	Lamport uint64 `cbor:"6,keyasint,omitempty"`
}

// dominates reports whether the clock shows that v was written after another version of its key.
func (v *version) dominates(id idset.ID) bool {
	if id.Origin == v.ID.Origin {
		return id.Seq < v.ID.Seq
	}
	return slices.ContainsFunc(v.Past, func(past idset.ID) bool { return past.Origin == id.Origin && past.Seq >= id.Seq })
}

// pastOf returns the Past of a version with this id that replaces these.
func pastOf(id idset.ID, replaced []version) (past []idset.ID) {
	add := func(earlier idset.ID, room int) {
		switch i := slices.IndexFunc(past, func(p idset.ID) bool { return p.Origin == earlier.Origin }); {
		case i >= 0:
			past[i].Seq = max(past[i].Seq, earlier.Seq)
		case earlier.Origin != id.Origin && len(past) < room:
			past = append(past, earlier)
		}
	}
	for _, v := range replaced {
		add(v.ID, len(replaced))
	}
	for _, v := range replaced {
		for _, earlier := range v.Past {
			add(earlier, keptWriters)
		}
	}
	return past
}

// winnerFirst orders concurrent versions, in the same way on every member.
func winnerFirst(a, b version) int {
	return cmp.Or(cmp.Compare(b.Time, a.Time), idset.Compare(b.ID, a.ID))
}

func appendID(data []byte, id idset.ID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, uint64(id.Origin)), id.Seq)
}

func hashID(id idset.ID) uint64 { return xxhash.Sum64(appendID(make([]byte, 0, 16), id)) }

func (v *version) charge() int { return max(len(v.Value), minCharge) }

func (v *version) encodedSize() int {
	return versionOverhead + len(v.Value) + len(v.Member) + idSize*len(v.Past)
}

func (v *version) valid() bool { return v.ID.Seq > 0 && len(v.Value) <= api.MaxValue }

func (v *version) time() time.Time { return time.Unix(0, v.Time).UTC() }

func (v *version) describe(key string) api.Version {
	clock := map[string]uint64{}
	for _, id := range append(slices.Clone(v.Past), v.ID) {
		clock[fmt.Sprintf("%016x", uint64(id.Origin))] = id.Seq
	}
	return api.Version{Key: key, Data: api.NewData(v.Value), Version: v.ID.String(), Origin: v.Member, Time: v.time(), Clock: clock}
}
