package kv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/idset"
)

// page is part of the answer. Each stands for itself, so the values may change between pages.
type page struct {
	// Dead is ids that the sender has seen and does not hold. They all come before
	// any key, so that a version which replaced one of them cannot be missed.
	Dead idset.Set `cbor:"1,keyasint,omitzero"`
	// Keys are in order, and have the versions that the asker may not have seen.
	Keys []offer `cbor:"2,keyasint,omitempty"`
}

type offer struct {
	Key      string    `cbor:"1,keyasint"`
	Versions []version `cbor:"2,keyasint"`
}

// While there are dead ids to send, a cursor is one byte: the next shard. Then it is the id
// and the key of the next version, since one key's versions may be too large for one page.
const cursorIDSize = 16

var errMalformed = errors.New("a sync of the values is malformed")

// Page returns about room bytes of what the member with this summary lacks.
func (s *Store) Page(theirSummary, cursor []byte, room int) (body, next []byte, _ error) {
	var theirs summary
	if cbor.Unmarshal(theirSummary, &theirs) != nil || len(cursor) > 1 && len(cursor) <= cursorIDSize {
		return nil, nil, errMalformed
	}
	view, seen := s.snapshot()
	stale := theirs.stale(view, seen)
	if stale == [shards]bool{} {
		return nil, nil, nil
	}
	var p page
	if len(cursor) <= 1 {
		if p.Dead, next, room = deadIDs(seen, stale, s.liveIDs(view), cursor, room); next != nil {
			return encode(p), next, nil
		}
		cursor = make([]byte, cursorIDSize)
	}
	lacks := func(id idset.ID) bool { return stale[shardOf(id.Origin)] && !theirs.Seen.Has(id) }
	p.Keys, next = view.offers(lacks, cursor, room)
	return encode(p), next, nil
}

// deadIDs returns those of the stale shards from a cursor on, and the room that is left. It takes whole shards, and at least one.
func deadIDs(seen *vector, stale [shards]bool, live idset.Set, cursor []byte, room int) (dead idset.Set, next []byte, _ int) {
	for i := range shards {
		if !stale[i] || len(cursor) > 0 && i < int(cursor[0]) {
			continue
		}
		if room < 0 && !dead.IsZero() {
			return dead, []byte{byte(i)}, 0
		}
		more := seen[i].seen.Without(live)
		dead.Union(more)
		room -= len(encodeIDs(more))
	}
	return dead, nil, room
}

// liveAsOf is the live ids of one view.
type liveAsOf struct {
	view *View
	ids  idset.Set
}

// liveIDs goes through every key, so peers that ask at about the same time share the result.
func (s *Store) liveIDs(view *View) idset.Set {
	return s.live.Get("", func(l liveAsOf) bool { return l.view == view }, func() liveAsOf {
		return liveAsOf{view, view.liveIDs()}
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

// offers returns the lacked versions from a cursor on: at least one, if there is any.
func (v *View) offers(lacks func(idset.ID) bool, cursor []byte, room int) (offers []offer, next []byte) {
	firstID, firstKey := cursor[:cursorIDSize], string(cursor[cursorIDSize:])
	for e := range v.from(firstKey) {
		var lacked []version
		for _, held := range e.versions {
			if lacks(held.ID) && (e.key != firstKey || bytes.Compare(appendID(nil, held.ID), firstID) >= 0) {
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
		p.Keys[i].Versions = slices.DeleteFunc(o.Versions, func(v version) bool { return s.seen.has(v.ID) || p.Dead.Has(v.ID) })
		for _, v := range p.Keys[i].Versions {
			offered = append(offered, v.ID)
		}
	}
	news := idset.Of(offered)
	news.Union(p.Dead)
	s.seenCount += s.seen.union(news)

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
