package load

import (
	"context"
	"sync"
	"time"
)

// Tally counts one cluster's deliveries of a round: events with consecutive numbers.
type Tally struct {
	Members int

	mu sync.Mutex
	// first and next bound the numbers of the round.
	first, next int
	seen        map[[2]int]bool
	highest     []int
	// disordered counts the deliveries that came after a later event's, or came again.
	disordered int
	last       time.Time
	complete   chan struct{}
}

// Begin starts a round, and returns the number of its first event.
func (t *Tally) Begin(events int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.first, t.next = t.next, t.next+events
	t.seen, t.highest, t.disordered, t.complete = map[[2]int]bool{}, make([]int, t.Members), 0, make(chan struct{})
	return t.first
}

// Saw counts a delivery. It passes over those of other rounds.
func (t *Tally) Saw(member, event int) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	if event < t.first || event >= t.next {
		return
	}
	again := t.seen[[2]int{member, event}]
	if again || event < t.highest[member] {
		t.disordered++
	}
	if again {
		return
	}
	t.seen[[2]int{member, event}], t.highest[member], t.last = true, max(t.highest[member], event), now
	if len(t.seen) == t.expected() {
		close(t.complete)
	}
}

func (t *Tally) expected() int { return t.Members * (t.next - t.first) }

// Outcome is how a round ended.
type Outcome struct {
	// LastDelivery is in seconds from the start of the clock, and so is Waited.
	LastDelivery, Waited float64
	Missing, Disordered  int
	Expected             int
}

// Await waits for every member to have every event of the round, until patience after start.
func (t *Tally) Await(ctx context.Context, start time.Time, patience time.Duration) Outcome {
	select {
	case <-t.complete:
	case <-time.After(time.Until(start.Add(patience))):
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return Outcome{t.last.Sub(start).Seconds(), time.Since(start).Seconds(), t.expected() - len(t.seen), t.disordered, t.expected()}
}

// UntilAll is the time that all members took, or else how long they were waited for.
func (o Outcome) UntilAll() float64 {
	if o.Missing > 0 {
		return o.Waited
	}
	return o.LastDelivery
}
