package kv

import (
	"bytes"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
	"github.com/swimd/swimd/internal/replica"
)

// note is the writes that were committed together, in order.
type note struct {
	Deltas []delta `cbor:"1,keyasint"`
}

// delta is one write. A put and a delete both kill the versions that their writer held, and only those.
type delta struct {
	Key  string     `cbor:"1,keyasint"`
	Dead []idset.ID `cbor:"2,keyasint,omitempty"`
	Put  *version   `cbor:"3,keyasint,omitempty"`
}

func (d *delta) valid() bool {
	return validKey(d.Key) && (d.Put == nil || d.Put.valid()) && !slices.ContainsFunc(d.Dead, func(id idset.ID) bool { return id.Seq == 0 })
}

// validKey is looser than api.CheckKey, since what is printable changes with the release of Go.
func validKey(key string) bool { return key != "" && len(key) <= api.MaxName }

func (d *delta) encodedSize() int {
	size := len(d.Key) + idSize*(1+len(d.Dead))
	if d.Put != nil {
		size += d.Put.encodedSize()
	}
	return size
}

// Topic is for package replica, as are Follow, Changes, Digest, Summary, Page and Merge.
func (s *Store) Topic() string { return topic }

// Follow applies the notes among the entries, this member's own included. It passes over what it cannot read.
func (s *Store) Follow(entries []eventlog.Entry) (changed bool) {
	if !slices.ContainsFunc(entries, func(entry eventlog.Entry) bool { return replica.Note(entry, topic) != nil }) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range entries {
		if batch := replica.Note(entry, topic); batch != nil {
			for _, d := range s.deltasOf(batch.Body) {
				s.state.apply(d, Stamp{batch.Lamport, batch.Member})
			}
		}
	}
	s.publish()
	return s.state.hasUnsaved()
}

// deltasOf spares the writer the decoding of what it has only just encoded.
func (s *Store) deltasOf(body []byte) []delta {
	if own := s.writer.committing.Load(); own != nil && bytes.Equal(own.body, body) {
		return own.Deltas
	}
	var n note
	if cbor.Unmarshal(body, &n) != nil {
		return nil
	}
	return n.Deltas
}

func (s *state) apply(d delta, cause Stamp) {
	if !d.valid() {
		return
	}
	for _, id := range d.Dead {
		s.see(id)
	}
	var added []version
	if d.Put != nil && s.see(d.Put.ID) {
		added = []version{*d.Put}
		added[0].Member, added[0].Lamport = cause.Member, cause.Lamport
	}
	s.join(d.Key, func(id idset.ID) bool { return slices.Contains(d.Dead, id) }, added, cause)
}

func encode[T note | summary | page](message T) []byte {
	data, _ := cbor.Marshal(message) // none of them has a field that can fail
	return data
}
