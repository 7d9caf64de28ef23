package disseminate

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

// maxQuestions bounds the requests to confirm that wait for our disk. Their senders ask again.
const maxQuestions = 1024

// Confirmation says that an event is on the sender's disk.
type Confirmation struct {
	ID EventID `cbor:"1,keyasint"`
	// Expired says instead that the sender may have skipped it, and will never take it.
	Expired bool `cbor:"2,keyasint,omitempty"`
}

// confirms is both sides of finding out who has an event on disk.
type confirms struct {
	waits     []*wait
	questions []question
	// sharing is set while retention has a wait of its own.
	sharing bool
}

// wait is a wait for other members to confirm an event.
type wait struct {
	id          EventID
	need        int
	evenExpired bool
	deadline    swim.Time
	done        func(confirmed int)

	confirmed []swim.ID
	tries     int
	due       swim.Time
}

type question struct {
	route   swim.Route
	id      EventID
	expires swim.Time
}

func (e *Events) await(w *wait) { e.confirms.waits = append(e.confirms.waits, w) }

func (e *Events) flushConfirms() swim.Time {
	deadline := swim.Never
	e.confirms.waits = slices.DeleteFunc(e.confirms.waits, func(w *wait) bool {
		if e.now >= w.deadline {
			w.done(len(w.confirmed))
			return true
		}
		if e.now >= w.due {
			e.ask(w)
		}
		deadline = min(deadline, w.due, w.deadline)
		return false
	})
	return deadline
}

// ask turns to our successors, the first to get a push. Each try takes in more of them.
func (e *Events) ask(w *wait) {
	self := e.table.Self().ID
	for step := range min(w.need+1<<min(w.tries, 5)-1, e.table.Live()-1) {
		if m := e.table.After(self, step+1); !slices.Contains(w.confirmed, m.ID) {
			e.host.Carry(e.host.Route(m.Addr, 0), EventMessage{Confirm: new(w.id)})
		}
	}
	w.due = e.now + e.backoff(2*e.host.Timeout(), w.tries)
	w.tries++
}

func (e *Events) onConfirmed(from swim.ID, c *Confirmation) {
	e.confirms.waits = slices.DeleteFunc(e.confirms.waits, func(w *wait) bool {
		if w.id != c.ID || c.Expired && !w.evenExpired || slices.Contains(w.confirmed, from) {
			return false
		}
		if w.confirmed = append(w.confirmed, from); len(w.confirmed) < w.need {
			return false
		}
		w.done(len(w.confirmed))
		return true
	})
}

func (e *Events) onConfirm(from swim.Sender, id EventID) {
	q, c := question{from.Route, id, e.now + Patience}, &e.confirms
	if e.answer(q) {
		return
	}
	earlier := slices.IndexFunc(c.questions, func(other question) bool { return other.route == q.route && other.id == id })
	switch {
	case earlier >= 0 && !e.log.accepted.covers(id):
		e.pullWithin(0, from.ID) // asked twice, so the push is not just late
	case earlier >= 0:
	case len(c.questions) == maxQuestions:
		c.questions = append(c.questions[1:], q)
	default:
		c.questions = append(c.questions, q)
	}
}

func (e *Events) answerConfirms() {
	e.confirms.questions = slices.DeleteFunc(e.confirms.questions, func(q question) bool { return e.now >= q.expires || e.answer(q) })
}

// answer reports whether the event is durable, and says so to the member that asked.
func (e *Events) answer(q question) bool {
	source := e.log.durable.Vector.get(q.id.Origin)
	if source.Seq < q.id.Seq {
		return false
	}
	e.host.Carry(q.route, EventMessage{Confirmed: &Confirmation{ID: q.id, Expired: q.id.Seq <= source.Skipped}})
	return true
}
