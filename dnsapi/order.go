package dnsapi

import (
	"container/heap"
	"iter"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"

	"github.com/swimd/swimd/httpapi/api"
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
//
// Few of a large service's instances fit in a reply, so they come off a heap, and the rest are never sorted.
func (z *zone) ranked(instances []*api.Instance) iter.Seq[*api.Instance] {
	return func(yield func(*api.Instance) bool) {
		const hashBits = 47 // what the priority and the weight leave of 64
		waiting := make(ranking, len(instances))
		key := []byte(z.Member + "/")
		own := len(key)
		for i, in := range instances {
			key = append(append(append(key[:own], in.Member...), '/'), in.ID...)
			class := uint64(in.Priority) << 1
			if in.Weight == 0 {
				class |= 1
			}
			waiting[i] = candidate{class<<hashBits | xxhash.Sum64(key)>>(64-hashBits), i}
		}
		heap.Init(&waiting)
		for len(waiting) > 0 && yield(instances[waiting[0].index]) {
			heap.Pop(&waiting)
		}
	}
}

// candidate is an instance, by its index, that waits for its place in an answer.
type candidate struct {
	rank  uint64
	index int
}

// ranking is a heap, the lowest rank first, that only shrinks.
type ranking []candidate

func (r ranking) Len() int           { return len(r) }
func (r ranking) Less(a, b int) bool { return r[a].rank < r[b].rank }
func (r ranking) Swap(a, b int)      { r[a], r[b] = r[b], r[a] }
func (r *ranking) Push(any)          {}
func (r *ranking) Pop() any          { *r = (*r)[:len(*r)-1]; return nil }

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
