package grouptest

import (
	"fmt"
	"maps"
	"slices"
)

// Step is what happened to an event.
type Step string

// The steps. A consumer that is killed records no End, and perhaps no Ack after its End.
const (
	Start Step = "start"
	End   Step = "end"
	Ack   Step = "ack"
)

// Entry is a line of a journal. The events of a key are numbered from 1, in causal order.
type Entry struct {
	Step     Step
	Instance string
	Key      string
	N        int
}

// Promise is what a group must keep to under some kind of fault. Each includes those above it.
type Promise int

const (
	// NoSkips holds always: no event starts before its key's previous one has been acknowledged.
	NoSkips Promise = iota
	// InOrder holds while no member fails: a key never goes back, and is with one instance at a time.
	InOrder
	// Once holds while nothing fails at all.
	Once
)

// Check returns the first breach of a promise in a journal.
func Check(entries []Entry, promise Promise) error {
	acked, latest := map[string]int{}, map[string]Entry{}
	for i, e := range entries {
		breach := ""
		switch last := latest[e.Key]; {
		case e.Step == Ack:
			acked[e.Key] = max(acked[e.Key], e.N)
		case e.Step == End && promise >= InOrder && (last.N != e.N || last.Instance != e.Instance):
			breach = fmt.Sprintf("ran beside %v", last)
		case e.Step == End:
		case e.N > acked[e.Key]+1:
			breach = fmt.Sprintf("started when only %d was acknowledged", acked[e.Key])
		case promise >= InOrder && e.N < last.N:
			breach = fmt.Sprintf("went back from %v", last)
		case promise >= Once && e.N == last.N:
			breach = fmt.Sprintf("repeated %v", last)
		default:
			latest[e.Key] = e
		}
		if breach != "" {
			history := slices.DeleteFunc(slices.Clone(entries[:i]), func(other Entry) bool { return other.Key != e.Key })
			return fmt.Errorf("%v %s; before it came %v", e, breach, history[max(0, len(history)-12):])
		}
	}
	return nil
}

// Complete returns an error unless each key's last event has been acknowledged. With NoSkips, all have then.
func Complete(entries []Entry, published map[string]int) error {
	left := maps.Clone(published)
	for _, e := range entries {
		if e.Step == Ack && e.N == published[e.Key] {
			delete(left, e.Key)
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("the last events of %d keys are not acknowledged: %.200s", len(left), fmt.Sprint(left))
	}
	return nil
}
