package dnsapi

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/swim"
)

// drawnPlaces is how many leading records are drawn anew for each reply. A
// client that follows the order gives up before it has tried more.
const drawnPlaces = 8

// share is a record's claim to come first.
type share struct {
	priority uint16 // lower is better
	weight   uint32
}

// ranked returns instances in the order in which they survive a cut: best
// priority first, weight 0 last, and otherwise by a hash with this agent's name.
// So each agent keeps its own subset, and one instance's coming or going
// changes that subset by at most one.
func (z *zone) ranked(instances []*api.Instance) []*api.Instance {
	type entry struct {
		*api.Instance
		hash swim.ID
	}
	entries := make([]entry, len(instances))
	for i, in := range instances {
		entries[i] = entry{in, swim.IDOf(z.Member + "/" + in.Member + "/" + in.ID)}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(
			cmp.Compare(a.Priority, b.Priority),
			cmp.Compare(min(b.Weight, 1), min(a.Weight, 1)),
			cmp.Compare(a.hash, b.hash),
		)
	})
	ranked := make([]*api.Instance, len(entries))
	for i, e := range entries {
		ranked[i] = e.Instance
	}
	return ranked
}

// drawOrder orders slots, which are sorted by priority, as RFC 2782 tells a
// client to. Most clients just take the first record, so this is what spreads load.
func drawOrder(slots []slot, random *rand.Rand) {
	for place := range min(len(slots)-1, drawnPlaces) {
		winner := place + draw(slots[place:], random)
		slots[place], slots[winner] = slots[winner], slots[place]
	}
}

// draw picks one of the slots that share the first one's priority, by weight.
func draw(slots []slot, random *rand.Rand) int {
	var total uint64
	peers := 0
	for ; peers < len(slots) && slots[peers].priority == slots[0].priority; peers++ {
		total += uint64(slots[peers].weight)
	}
	if total == 0 {
		return random.IntN(peers)
	}
	winner := 0
	for ticket := random.Uint64N(total); ticket >= uint64(slots[winner].weight); winner++ {
		ticket -= uint64(slots[winner].weight)
	}
	return winner
}
