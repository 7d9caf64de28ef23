package kv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/idset"
)

// summary is what a member that asks for a sync has.
type summary struct {
	Sum  uint64    `cbor:"1,keyasint"`
	Seen idset.Set `cbor:"2,keyasint"`
}

// page is part of the answer. Each stands for itself, so the values may change between pages.
type page struct {
	// Dead, on the first page, is every id that the sender has seen and does not hold.
	Dead idset.Set `cbor:"1,keyasint,omitzero"`
	// Keys are in order, and have the versions that the asker has not seen.
	Keys []offer `cbor:"2,keyasint,omitempty"`
}

type offer struct {
	Key      string    `cbor:"1,keyasint"`
	Versions []version `cbor:"2,keyasint"`
}

// A cursor is the id and then the key of the next version. One key's versions may be too large for one page.
const cursorIDSize = 16

var errMalformed = errors.New("a sync of the values is malformed")

// Digest covers the dead ids by their count. Without that, a member that missed both
// a put and its delete would look up to date, and would take the put from a stale peer.
func (s *Store) Digest() uint32 {
	view := s.View()
	if view.seenCount == 0 {
		return 0
	}
	return max(uint32(view.sum^hashID(idset.ID{Seq: view.seenCount})), 1)
}

// Summary returns the version vector of the whole store.
func (s *Store) Summary() []byte {
	view, seen := s.snapshot()
	return encode(summary{view.sum, seen})
}

func (s *Store) snapshot() (*View, idset.Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.View(), s.state.seen.Clone()
}

// Page returns about room bytes of what the member with this summary lacks.
func (s *Store) Page(theirSummary, cursor []byte, room int) (body, next []byte, _ error) {
	var theirs summary
	if cbor.Unmarshal(theirSummary, &theirs) != nil || len(cursor) > 0 && len(cursor) <= cursorIDSize {
		return nil, nil, errMalformed
	}
	var p page
	view := s.View()
	if len(cursor) == 0 {
		var seen idset.Set
		if view, seen = s.snapshot(); view.sum == theirs.Sum && seen.Without(theirs.Seen).IsZero() {
			return nil, nil, nil
		}
		p.Dead, cursor = s.deadIDs(view, seen), make([]byte, cursorIDSize)
	}
	p.Keys, next = view.unseen(theirs.Seen, cursor, room)
	return encode(p), next, nil
}

// deadAsOf is the dead ids of one view.
type deadAsOf struct {
	view *View
	ids  idset.Set
}

// deadIDs goes through every key, so peers that ask at about the same time share the result.
func (s *Store) deadIDs(view *View, seen idset.Set) idset.Set {
	return s.dead.Get("", func(d deadAsOf) bool { return d.view == view }, func() deadAsOf {
		return deadAsOf{view, seen.Without(view.liveIDs())}
	}).ids
}

func (v *View) liveIDs() idset.Set {
	ids := make([]idset.ID, 0, v.Counts.Keys)
	for e := range v.from("") {
		for _, held := range e.versions {
			ids = append(ids, held.ID)
		}
	}
	return idset.Of(ids)
}

// unseen returns versions from a cursor on: at least one, if there is any.
func (v *View) unseen(seen idset.Set, cursor []byte, room int) (offers []offer, next []byte) {
	firstID, firstKey := cursor[:cursorIDSize], string(cursor[cursorIDSize:])
	for e := range v.from(firstKey) {
		var lacked []version
		for _, held := range e.versions {
			if !seen.Has(held.ID) && (e.key != firstKey || bytes.Compare(appendID(nil, held.ID), firstID) >= 0) {
				lacked = append(lacked, held)
			}
		}
		slices.SortFunc(lacked, func(a, b version) int { return idset.Compare(a.ID, b.ID) })
		for i := range lacked {
			if room -= len(e.key) + lacked[i].encodedSize(); room < 0 && len(offers) > 0 {
				return offers, append(appendID(nil, lacked[i].ID), e.key...)
			}
			if i == 0 {
				offers = append(offers, offer{Key: e.key})
			}
			offers[len(offers)-1].Versions = lacked[:i+1]
		}
	}
	return offers, nil
}

// Merge joins all the pages in one step, so that no reader finds a key gone whose new version is on a later page.
func (s *Store) Merge(pages [][]byte) error {
	whole, err := gather(pages)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.merge(whole)
	s.publish()
	return nil
}

// gather makes one page of several.
func gather(pages [][]byte) (whole page, _ error) {
	for _, data := range pages {
		var p page
		if err := cbor.Unmarshal(data, &p); err != nil {
			return whole, fmt.Errorf("%w: %w", errMalformed, err)
		}
		whole.Dead.Union(p.Dead)
		for _, o := range p.Keys {
			if !validKey(o.Key) || slices.ContainsFunc(o.Versions, func(v version) bool { return !v.valid() }) {
				return whole, errMalformed
			}
			shareNames(o.Versions)
			if last := len(whole.Keys) - 1; last >= 0 && whole.Keys[last].Key == o.Key {
				whole.Keys[last].Versions = append(whole.Keys[last].Versions, o.Versions...)
			} else {
				whole.Keys = append(whole.Keys, o)
			}
		}
	}
	return whole, nil
}

func (s *state) merge(p page) {
	// Adding ids one at a time, in the order of their keys, would shift the runs of seen for each.
	var offered []idset.ID
	for i, o := range p.Keys {
		p.Keys[i].Versions = slices.DeleteFunc(o.Versions, func(v version) bool { return s.seen.Has(v.ID) || p.Dead.Has(v.ID) })
		for _, v := range p.Keys[i].Versions {
			offered = append(offered, v.ID)
		}
	}
	news := idset.Of(offered)
	news.Union(p.Dead.Without(s.seen))
	s.seen.Union(news)
	s.seenCount += news.Len()

	for _, o := range p.Keys {
		if len(o.Versions) > 0 {
			s.join(o.Key, p.Dead.Has, o.Versions, latest(o.Versions))
		}
	}
	var bereaved []string
	for e := range s.from("") {
		if slices.ContainsFunc(e.versions, func(v version) bool { return p.Dead.Has(v.ID) }) {
			bereaved = append(bereaved, e.key)
		}
	}
	for _, key := range bereaved {
		s.join(key, p.Dead.Has, nil, Stamp{s.Latest.Lamport, s.self}) // no tombstone says who deleted it
	}
}
