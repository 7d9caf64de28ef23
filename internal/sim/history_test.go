package sim

import (
	"errors"
	"fmt"
	"maps"
)

// The ways in which a history can be wrong.
var (
	errLoss      = errors.New("loss")
	errDuplicate = errors.New("duplicate")
	errInversion = errors.New("inversion")
	errInvention = errors.New("invention")
	errStamp     = errors.New("stamp")
)

// history checks what members delivered against happens-before, which it
// rebuilds with full vector clocks. It knows events only by the names that the
// test gave them, and uses none of the protocol's numbers or ordering data.
//
// A process is one life of a data folder: restarts continue it, and a wipe or a restore begins another.
type history struct {
	events    map[string]*happening
	processes []*process
	faults    []error
	// expired, if set, excuses the lack of an event that is past retention.
	expired func(*happening) bool
}

type vectorClock map[*process]int

type happening struct {
	name    string
	by      *process
	clock   vectorClock // nil until it is in its publisher's log
	after   *happening
	lamport uint64
	// acked says that its publisher was told that it is on disk, and refused that it is not.
	acked, refused bool
}

type process struct {
	name      string
	clock     vectorClock
	delivered map[*happening]bool
	own       []*happening
	// next is, for each process, how many of its events this one has delivered without a hole.
	next vectorClock
	// stamp is the highest in its log.
	stamp uint64
	// gapped is set once it has been told of a gap, and so may lack events.
	gapped bool
}

func newHistory() *history { return &history{events: map[string]*happening{}} }

func (h *history) begin(name string) *process {
	p := &process{name: name, clock: vectorClock{}, next: vectorClock{}, delivered: map[*happening]bool{}}
	h.processes = append(h.processes, p)
	return p
}

// fork begins a process from a copy of another's log.
func (h *history) fork(from *process) *process {
	p := h.begin(from.name + "'")
	p.clock, p.next, p.delivered, p.stamp, p.gapped = maps.Clone(from.clock), maps.Clone(from.next), maps.Clone(from.delivered), from.stamp, from.gapped
	return p
}

func (h *history) fault(kind error, format string, args ...any) {
	h.faults = append(h.faults, fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...)))
}

func (h *history) request(by *process, after *happening) *happening {
	e := &happening{name: fmt.Sprint("event-", len(h.events)), by: by, after: after}
	h.events[e.name] = e
	return e
}

func (c vectorClock) merge(other vectorClock) {
	for p, n := range other {
		c[p] = max(c[p], n)
	}
}

func (h *history) deliver(to *process, name string, lamport uint64) {
	e := h.events[name]
	switch {
	case e == nil || e.refused || e.clock == nil && e.by != to:
		h.fault(errInvention, "%s delivered %s, which was never stored by its publisher", to.name, name)
		return
	case to.delivered[e]:
		h.fault(errDuplicate, "%s delivered %s twice", to.name, name)
		return
	case e.clock == nil:
		h.happen(e, lamport)
	case e.lamport != lamport:
		h.fault(errStamp, "%s has the stamps %d and %d", name, e.lamport, lamport)
	}
	for p, n := range e.clock {
		if p == e.by {
			n--
		}
		for _, earlier := range p.own[min(to.next[p], n):n] {
			if !to.gapped && !to.delivered[earlier] && (h.expired == nil || !h.expired(earlier)) {
				h.fault(errInversion, "%s delivered %s before %s", to.name, name, earlier.name)
			}
		}
	}
	if to.clock[e.by] >= e.clock[e.by] && e.by != to {
		h.fault(errInversion, "%s delivered %s after an event that follows it", to.name, name)
	}
	to.clock.merge(e.clock)
	to.delivered[e], to.stamp = true, max(to.stamp, lamport)
	for own := e.by.own; to.next[e.by] < len(own) && to.delivered[own[to.next[e.by]]]; {
		to.next[e.by]++
	}
}

// happen places an event after all that its publisher has delivered, and after the event that it named.
func (h *history) happen(e *happening, lamport uint64) {
	p := e.by
	p.own = append(p.own, e)
	e.clock, e.lamport = maps.Clone(p.clock), lamport
	e.clock[p] = len(p.own)
	floor := p.stamp
	if e.after != nil {
		e.clock.merge(e.after.clock)
		floor = max(floor, e.after.lamport)
	}
	if lamport <= floor {
		h.fault(errStamp, "%s has the stamp %d, and follows an event with %d", e.name, lamport, floor)
	}
}

// losses lists what the survivors should have and lack: all that any of them
// has, and all that any of them acknowledged.
func (h *history) losses(survivors []*process) (losses []error) {
	for _, e := range h.events {
		owed := false
		for _, p := range survivors {
			owed = owed || p.delivered[e] || e.acked && e.by == p
		}
		for _, p := range survivors {
			if owed && !p.delivered[e] && !p.gapped {
				losses = append(losses, fmt.Errorf("%w: %s lacks %s", errLoss, p.name, e.name))
			}
		}
	}
	return losses
}
