package swim

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTableAgreesWithAPlainList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.Custom(func(t *rapid.T) ID { return ID(rapid.IntRange(0, 20).Draw(t, "id")) })
		table := Table{self: 7, goneSince: map[ID]Time{}}
		records := map[ID]*Member{7: {ID: 7}}
		table.put(0, records[7])
		for _, id := range rapid.SliceOf(id).Draw(t, "ids") {
			if id != table.self {
				records[id] = &Member{ID: id, State: State{Status: Status(rapid.IntRange(0, int(Removed)).Draw(t, "status"))}}
				table.put(0, records[id])
			}
		}
		var digest uint32
		var ring []ID
		after, before := id.Draw(t, "after"), id.Draw(t, "before")
		for id, m := range records {
			if m.State.Status.Live() {
				digest, ring = digest^m.Version().Hash(), append(ring, id)
			}
		}
		// In the order met when walking from just past after, which comes last itself.
		slices.SortFunc(ring, func(a, b ID) int { return int(uint8(a-after-1)) - int(uint8(b-after-1)) })
		span := len(slices.DeleteFunc(slices.Clone(ring), func(id ID) bool { return uint8(id-after-1) >= uint8(before-after-1) }))
		if table.Digest() != digest || table.Live() != len(ring) || table.Span(after, before) != span {
			t.Fatalf("digest %x, %d live and a span of %d; want %x, %d and %d", table.Digest(), table.Live(), table.Span(after, before), digest, len(ring), span)
		}
		for i, want := range ring {
			if got := table.After(after, i+1).ID; got != want {
				t.Fatalf("%d steps after %d is %d, want %d", i+1, after, got, want)
			}
		}
	})
}
