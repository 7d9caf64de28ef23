package race

import (
	"math"
	"strconv"
)

// Target is what a row must show. The zero Target asks for nothing.
type Target struct {
	kind  targetKind
	bound float64
}

type targetKind int

const (
	noTarget targetKind = iota
	times
	share
	atMost
	atLeast
)

// Times asks swimd to be at least n times better than the peer: lower, or
// higher where the unit is PerSecond.
func Times(n float64) Target { return Target{times, n} }

// Share asks for at most this fraction of the peer's value.
func Share(fraction float64) Target { return Target{share, fraction} }

// AtMost bounds swimd's own value, in the row's unit.
func AtMost(value float64) Target { return Target{atMost, value} }

// AtLeast bounds swimd's own value from below.
func AtLeast(value float64) Target { return Target{atLeast, value} }

func (t Target) describe(unit Unit) string {
	bound := strconv.FormatFloat(t.bound, 'f', -1, 64)
	switch {
	case t.kind == times:
		return "at least " + bound + "×"
	case t.kind == share:
		return "at most " + bound
	case t.kind == atMost && t.bound == 0:
		return "none"
	case t.kind == atMost:
		return "at most " + unit.Format(t.bound)
	case t.kind == atLeast:
		return "at least " + unit.Format(t.bound)
	}
	return ""
}

func (r Row) result() string {
	var slack float64 // NaN when a side that the target needs did not run
	switch r.Target.kind {
	case noTarget:
		return ""
	case times:
		slack = r.advantage() - r.Target.bound
	case share:
		slack = r.Target.bound*r.value(r.peer()) - r.value(0)
	case atMost:
		slack = r.Target.bound - r.value(0)
	case atLeast:
		slack = r.value(0) - r.Target.bound
	}
	switch {
	case math.IsNaN(slack):
		return "not measured"
	case slack < 0 || r.gaveUp(0):
		return "**missed**"
	}
	return "met"
}
