package shared

import (
	"fmt"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/bench/load"
)

// ledger records what a group's instances handle. An event's key is its number modulo the count of keys.
type ledger struct {
	mu sync.Mutex
	// handled has the time at which each event was first handled, as an offset from opened, or else 0.
	handled []time.Duration
	opened  time.Time
	// counts has the number of each key's events that have been handled.
	counts []int64
	// repeats counts the events that were handled again, and early those that overtook an earlier one of their key.
	repeats, early int
	// next has the first event of each key that has not been handled.
	next []int64

	// reached is closed once no key is short of its goal.
	goals   []int64
	short   int
	reached chan struct{}
}

func newLedger(keys int, events int64) *ledger {
	l := &ledger{handled: make([]time.Duration, events), opened: time.Now(), counts: make([]int64, keys), goals: make([]int64, keys)}
	for key := range int64(keys) {
		l.next = append(l.next, key)
	}
	return l
}

func (l *ledger) handle(payload []byte) error {
	if len(payload) != load.PayloadSize || load.NumberOf(payload) >= int64(len(l.handled)) {
		return fmt.Errorf("an instance got something other than a published event: %q", payload)
	}
	event, keys, now := load.NumberOf(payload), int64(len(l.counts)), time.Since(l.opened)
	key := event % keys
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.handled[event] != 0 {
		l.repeats++
		return nil
	}
	if l.handled[event] = max(now, 1); event != l.next[key] {
		l.early++
	}
	for l.next[key] < int64(len(l.handled)) && l.handled[l.next[key]] != 0 {
		l.next[key] += keys
	}
	if l.counts[key]++; l.counts[key] == l.goals[key] {
		if l.short--; l.short == 0 {
			close(l.reached)
		}
	}
	return nil
}

// expect returns a channel that is closed once each key has had its goal of events, given how many it has had so far.
func (l *ledger) expect(goal func(had int64) int64) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.short, l.reached = 0, make(chan struct{})
	for key, had := range l.counts {
		if l.goals[key] = goal(had); l.goals[key] > had {
			l.short++
		}
	}
	if l.short == 0 {
		close(l.reached)
	}
	return l.reached
}

// perKey is how many events each key has in all.
func (l *ledger) perKey() int64 { return int64(len(l.handled) / len(l.counts)) }

func (l *ledger) expectAll() <-chan struct{} {
	return l.expect(func(int64) int64 { return l.perKey() })
}

// faults returns how many events were handled again, and how many early.
func (l *ledger) faults() (repeats, early int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.repeats, l.early
}

// delays returns how long after it was due each event was handled. All must have been.
func (l *ledger) delays(pace load.Pace) (delays []time.Duration) {
	for event, at := range l.handled {
		delays = append(delays, l.opened.Add(at).Sub(pace.Due(int64(event))))
	}
	return delays
}
