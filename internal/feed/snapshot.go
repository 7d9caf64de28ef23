package feed

import (
	"fmt"
	"iter"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/kv"
)

// sharedValueBytes bounds the values of a snapshot that is encoded once for all. Past it each reader encodes them as it goes.
const sharedValueBytes = 1 << 20

// snapshot is an encoded snapshot, and the position in each ring that follows it.
type snapshot struct {
	json      []byte
	rest      iter.Seq[[]byte]
	positions map[*ring]uint64
}

// shareSnapshot returns one with every change made before the call. Subscribers share it,
// since a large cluster's is megabytes long, and after a restart they all ask at once.
func (s *Subscription) shareSnapshot() snapshot {
	asked := map[*ring]uint64{}
	for _, p := range s.places {
		asked[p.ring] = p.ring.endNow()
	}
	fresh := func(shared snapshot) bool {
		for r, position := range asked {
			if shared.positions[r] < position {
				return false
			}
		}
		return true
	}
	key := fmt.Sprintf("%t %t %q %q", s.selection.Members, s.selection.Instances, s.selection.Services, s.prefixes)
	return s.feed.snapshots.Get(key, fresh, s.takeSnapshot)
}

func (s *Subscription) takeSnapshot() snapshot {
	f, positions := s.feed, map[*ring]uint64{}
	item := api.Item{Type: api.Snapshot, Time: time.Now().UTC()}
	if s.readsCatalog() {
		item, positions[f.catalogRing] = f.catalog.Snapshot(s.selection)
	}
	if s.prefixes == nil {
		return snapshot{encode(&item), nil, positions}
	}
	f.valueRing.mu.Lock()
	view := f.view
	positions[f.valueRing], f.watched = f.valueRing.end(), true
	f.valueRing.mu.Unlock()

	if view.Latest.Lamport >= item.Lamport {
		item.Lamport, item.Origin = view.Latest.Lamport, view.Latest.Member
	}
	entries := view.List(s.prefixes)
	count, fits := countWithin(sharedValueBytes, entries)
	if !fits {
		head := encode(&item)
		return snapshot{append(head[:len(head)-1], `,"values":`...), closingValues(entries), positions}
	}
	item.Values = make([]api.Value, 0, count)
	for entry := range entries {
		item.Values = append(item.Values, entry.Value())
	}
	return snapshot{encode(&item), nil, positions}
}

func countWithin(bytes int, entries iter.Seq[*kv.Entry]) (count int, fits bool) {
	for entry := range entries {
		if bytes -= entry.Size(); bytes < 0 {
			return 0, false
		}
		count++
	}
	return count, true
}

func closingValues(entries iter.Seq[*kv.Entry]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for part := range EncodeValues(entries) {
			if !yield(part) {
				return
			}
		}
		yield([]byte("}"))
	}
}
