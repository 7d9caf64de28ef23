//go:build linux

package events

import (
	"context"
	"sync"
	"time"
)

// tally counts one cluster's deliveries of a round: events with consecutive numbers.
type tally struct {
	mu      sync.Mutex
	members int
	// first and next bound the numbers of the round.
	first, next int
	seen        map[[2]int]bool
	highest     []int
	// disordered counts the deliveries that came after a later event's, or came again.
	disordered int
	last       time.Time
	complete   chan struct{}
}

// begin starts a round, and returns the number of its first event.
func (t *tally) begin(events int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.first, t.next = t.next, t.next+events
	t.seen, t.highest, t.disordered, t.complete = map[[2]int]bool{}, make([]int, t.members), 0, make(chan struct{})
	return t.first
}

func (t *tally) saw(member, event int) {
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

func (t *tally) expected() int { return t.members * (t.next - t.first) }

// outcome is how a round ended.
type outcome struct {
	// lastDelivery is in seconds from the start of the clock, and so is waited.
	lastDelivery, waited float64
	missing, disordered  int
	expected             int
}

// await waits for every member to have every event of the round, until patience after start.
func (t *tally) await(ctx context.Context, start time.Time, patience time.Duration) outcome {
	select {
	case <-t.complete:
	case <-time.After(time.Until(start.Add(patience))):
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return outcome{t.last.Sub(start).Seconds(), time.Since(start).Seconds(), t.expected() - len(t.seen), t.disordered, t.expected()}
}

// untilAll is the time that all members took, or else how long they were waited for.
func (o outcome) untilAll() float64 {
	if o.missing > 0 {
		return o.waited
	}
	return o.lastDelivery
}
