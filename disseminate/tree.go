package disseminate

import (
	"iter"

	"github.com/swimd/swimd/swim"
)

// radix is the tree's branching: it is log4(n) hops deep.
const radix = 4

// children shares out the arc of the ring after this member and before until.
// It yields each child with the end of the arc that the child must cover in turn.
//
// Children stand 1, 2, 3, 4, 8, 12, 16, 32... steps along the ring whatever the
// root, so a member only ever uses a few links and can batch on them. Arcs are
// named by IDs, so members whose views differ still cover the whole ring.
func children(table *swim.Table, until swim.ID) iter.Seq2[*swim.Member, swim.ID] {
	return func(yield func(*swim.Member, swim.ID) bool) {
		self := table.Self().ID
		span := table.Span(self, until)
		for steps, width := 1, 1; steps <= span; steps += width {
			if steps == width*radix {
				width = steps
			}
			end := until
			if steps+width <= span {
				end = table.After(self, steps+width).ID
			}
			if !yield(table.After(self, steps), end) {
				return
			}
		}
	}
}

// heir returns the member that covers a child's arc when the child cannot, or nil if the arc is empty.
func heir(table *swim.Table, child, until swim.ID) *swim.Member {
	if table.Span(child, until) == 0 {
		return nil
	}
	return table.After(child, 1)
}

// nobody is the end of an arc that leaves a child nothing to cover.
func nobody(child swim.ID) swim.ID { return child + 1 }
