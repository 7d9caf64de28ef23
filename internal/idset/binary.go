package idset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/swimd/swimd/disseminate"
)

// The binary form is all varints, and takes about two bytes for each run. Each
// origin has its number, its count of runs, and for each run the ids that lie
// between it and the one before, and its length.

var errMalformed = errors.New("a set of ids is malformed")

// MarshalBinary is also how CBOR carries a set.
func (s Set) MarshalBinary() (data []byte, _ error) {
	for _, origin := range slices.Sorted(maps.Keys(s.origins)) {
		runs, end := s.origins[origin], uint64(0)
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(origin)), uint64(len(runs)))
		for _, r := range runs {
			data = binary.AppendUvarint(binary.AppendUvarint(data, r.first-end-1), r.last-r.first+1)
			end = r.last
		}
	}
	return data, nil
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (s *Set) UnmarshalBinary(data []byte) error {
	*s = Set{}
	for in := bytes.NewReader(data); in.Len() > 0; {
		origin, count, ok := readPair(in)
		for end := uint64(0); ok && count > 0; count-- {
			between, length, read := readPair(in)
			span := Span{disseminate.Origin(origin), end + between + 1, end + between + length}
			if ok = read && span.First > end && span.Last >= span.First; ok {
				s.Add(span)
			}
			end = span.Last
		}
		if !ok {
			return errMalformed
		}
	}
	return nil
}

func readPair(in *bytes.Reader) (a, b uint64, ok bool) {
	a, errA := binary.ReadUvarint(in)
	b, errB := binary.ReadUvarint(in)
	return a, b, errA == nil && errB == nil
}
