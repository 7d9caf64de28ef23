package membership

import (
	"sync"
	"time"
)

// Belief is what one member last reported of another.
type Belief uint8

// A suspect counts as alive, since every side still lists it.
const (
	Gone  Belief = iota // failed, or never heard of
	Stale               // alive, with an old tag
	Alive
)

// Board compares what members report with what the race has done to them.
// It is safe for concurrent use.
type Board struct {
	now func() time.Duration

	mu      sync.Mutex
	up      []bool
	changes []int      // of each member's tag
	views   [][]Belief // by observer, then subject
	wrong   int        // beliefs of members that are up which differ from the truth

	startedAt, rightAt time.Duration
	excused            func(observer, subject int) bool
	falseReports       int
}

// NewBoard returns a board on which every member is up and knows nobody.
func NewBoard(members int, now func() time.Duration) *Board {
	b := &Board{now: now, changes: make([]int, members), wrong: members * (members - 1)}
	for range members {
		b.up, b.views = append(b.up, true), append(b.views, make([]Belief, members))
	}
	return b
}

// Size is the number of members, up or down.
func (b *Board) Size() int { return len(b.up) }

// Saw records a member's report, at the present time.
func (b *Board) Saw(observer, subject int, belief Belief) {
	b.mu.Lock()
	defer b.mu.Unlock()
	accusation := belief == Gone && b.views[observer][subject] != Gone
	if accusation && b.up[observer] && b.up[subject] && (b.excused == nil || !b.excused(observer, subject)) {
		b.falseReports++
	}
	b.believe(observer, subject, belief)
}

// Judge returns the belief of one who lists a member with this tag.
func (b *Board) Judge(subject int, listedAlive bool, tag string) Belief {
	switch {
	case !listedAlive:
		return Gone
	case tag != b.Tag(subject):
		return Stale
	}
	return Alive
}

// Tag returns the true value of a member's tag.
func (b *Board) Tag(member int) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return TagValue(b.changes[member])
}

func (b *Board) believe(observer, subject int, belief Belief) {
	before := b.errs(observer, subject)
	b.views[observer][subject] = belief
	b.wrong += b.errs(observer, subject) - before
	if b.wrong == 0 && before > 0 {
		b.rightAt = b.now()
	}
}

// errs is 1 for a belief that counts and is wrong, else 0.
func (b *Board) errs(observer, subject int) int {
	truth := Gone
	if b.up[subject] {
		truth = Alive
	}
	if b.up[observer] && observer != subject && b.views[observer][subject] != truth {
		return 1
	}
	return 0
}

// SetUp changes the truth about a member, and starts the clock. A member that
// comes up knows nobody, and one that is down is not asked.
func (b *Board) SetUp(member int, up bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	involving := func() (wrong int) {
		for other := range b.up {
			wrong += b.errs(member, other) + b.errs(other, member)
		}
		return wrong
	}
	b.wrong -= involving()
	b.up[member] = up
	clear(b.views[member])
	b.wrong += involving()
	b.startedAt = b.now()
}

// Retag gives a member's tag a new true value, returns it, and starts the clock.
func (b *Board) Retag(member int) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changes[member]++
	for observer, view := range b.views {
		b.believe(observer, member, min(view[member], Stale))
	}
	b.startedAt = b.now()
	return TagValue(b.changes[member])
}

// StartClock sets the instant from which Took counts.
func (b *Board) StartClock() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.startedAt = b.now()
}

// Took returns how long the views took to become right, or have been wrong so far.
func (b *Board) Took() (took time.Duration, right bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wrong > 0 {
		return b.now() - b.startedAt, false
	}
	return max(0, b.rightAt-b.startedAt), true
}

// Excuse says which reports of failure are not false although both members
// are up. Nil excuses none.
func (b *Board) Excuse(excused func(observer, subject int) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.excused = excused
}

// FalseReports counts, since it was last called, each time that one member
// reported another failed while both were up.
func (b *Board) FalseReports() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	count := b.falseReports
	b.falseReports = 0
	return count
}
