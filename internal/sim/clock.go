package sim

import (
	"container/heap"
	"time"

	"github.com/swimd/swimd/swim"
)

// Now returns the virtual time, which starts at 0.
func (c *Cluster) Now() swim.Time { return c.now }

// After plans a call for a later time.
func (c *Cluster) After(d time.Duration, do func()) {
	c.planned++
	heap.Push(&c.agenda, call{at: c.now + d, order: c.planned, do: do})
}

// Run advances the clock.
func (c *Cluster) Run(d time.Duration) {
	end := c.now + d
	for c.step(end) {
	}
	c.now = end
}

// step runs the next thing planned, unless that comes after the end.
func (c *Cluster) step(end swim.Time) bool {
	if len(c.agenda) == 0 || c.agenda[0].at > end {
		return false
	}
	e := heap.Pop(&c.agenda).(call)
	c.now = e.at
	e.do()
	return true
}

// RunUntil advances the clock in steps until done, and reports whether that came within the limit.
func (c *Cluster) RunUntil(step, limit time.Duration, done func() bool) bool {
	for end := c.now + limit; !done(); c.Run(step) {
		if c.now >= end {
			return false
		}
	}
	return true
}

// call is something planned for a time.
type call struct {
	at    swim.Time
	order uint64
	do    func()
}

// agenda is a heap of calls. Those at one time run in the order planned.
type agenda []call

func (a agenda) Len() int { return len(a) }

func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }

func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}

func (a *agenda) Push(e any) { *a = append(*a, e.(call)) }

func (a *agenda) Pop() any {
	last := len(*a) - 1
	e := (*a)[last]
	(*a)[last], *a = call{}, (*a)[:last]
	return e
}
