package disseminate

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

// duty is an item for a child, and the arc of the ring to which the child must pass it on.
type duty[T any] struct {
	item T
	// until ends the arc, which starts after the child.
	until swim.ID
}

// link is a fanout's work for one child.
type link[T any] struct {
	child   swim.ID
	queue   queue[T]
	flights []*flight[T]
}

// queue holds the duties that wait for room in a link's window.
type queue[T any] interface {
	len() int
	full() bool
	add(duty[T])
	// take removes the next duties: at least one, and about room bytes of them.
	take(room int) (duties []duty[T], size int)
	// replace puts each duty through a function, in order.
	replace(func(duty[T]) duty[T])
}

// flight is a message that awaits its ack.
type flight[T any] struct {
	seq    uint32
	duties []duty[T]
	size   int
	// acksBefore is the fanout's count of acks when this flight first left.
	acksBefore int

	tries int
	// via is how the latest try went, and due ends the wait for its ack.
	via swim.Via
	due swim.Time
	// bypassed says that its arcs have gone to the child's heir.
	bypassed bool
}

// silent reports whether the child is being bypassed.
func (l *link[T]) silent() bool {
	return slices.ContainsFunc(l.flights, func(f *flight[T]) bool { return f.bypassed })
}
