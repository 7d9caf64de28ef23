package groups

import (
	"fmt"
	"testing"
)

// owners names the seat of each slot.
func owners(v view) (names [slots]string) {
	for _, r := range v {
		for slot, seat := range v.assign(r.Run.Member) {
			if seat != elsewhere {
				names[slot] += fmt.Sprint(r.Run.Member, "/", seat)
			}
		}
	}
	return names
}

func TestSlotsAreSpreadEvenlyAndANewSeatMovesOnlyItsOwnShare(t *testing.T) {
	v := view{{Run: run{Member: "web-1"}, Seats: []uint16{0}}, {Run: run{Member: "web-2"}}, {Run: run{Member: "web-3"}}}
	for count := 2; count <= 12; count++ {
		before, r := owners(v), v[count%3]
		added := fmt.Sprint(r.Run.Member, "/", len(r.Seats))
		r.Seats = append(r.Seats, uint16(len(r.Seats)))
		shares := map[string]int{}
		for slot, owner := range owners(v) {
			if shares[owner]++; owner != before[slot] && owner != added {
				t.Fatalf("slot %d moved from %s to %s", slot, before[slot], owner)
			}
		}
		for owner, share := range shares {
			if even := slots / count; len(shares) != count || share < even*8/10 || share > even*12/10 {
				t.Errorf("of %d seats, %s has %d slots", count, owner, share)
			}
		}
	}
}

// Members of different releases share a group, so these may never change.
func TestTheHashesAreFixed(t *testing.T) {
	v := view{{Run: run{Member: "a", Nonce: 1}, Seats: []uint16{0, 1}, Ticket: 2}, {Run: run{Member: "b", Nonce: 3}, Seats: []uint16{0}, Ticket: 4}}
	m, names := members{nonces: map[string]uint32{"a": 1, "b": 2, "c": 3, "d": 4}}, owners(v)
	got := fmt.Sprint(slotOf("order-7"), v.id(), names[:6], m.witnesses("g"))
	if want := "1708 15560691616158274931 [a/1 a/1 b/0 b/0 a/1 a/0] [{{} b 2} {{} d 4}]"; got != want {
		t.Errorf("got %s, not %s", got, want)
	}
}
