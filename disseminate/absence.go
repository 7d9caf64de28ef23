package disseminate

import (
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// welcomers is how many members pull at once from one that was thought failed. Digests tell the rest.
	welcomers = 32
	// absentPeriods is the shortest silence that counts as an absence, however short retention is.
	absentPeriods = 3
	// maxLost bounds the failed runs that are remembered. One of a partition's far side is enough.
	maxLost = 1024
	// healing is how long one gap stands for all the members that return.
	healing = time.Minute
	// telling is how long the news of a reunion spreads. Those that know it double in each period.
	telling = healing / 2
)

// absence notices when events may have come and expired out of this member's
// reach, so long ago that no peer can name them any more.
type absence struct {
	// owed says that the log lacks a gap for that, and quietUntil that it has just had one.
	owed       bool
	quietUntil swim.Time
	// tellUntil ends the spreading of the latest reunion. It is 0 if there was none.
	tellUntil swim.Time
	// lost has the runs that were thought failed, oldest first. It outlasts their listing.
	lost []lostRun
}

type lostRun struct {
	id    swim.ID
	run   swim.Run
	since swim.Time
}

func (a *absence) lose(m *swim.Member, since swim.Time) {
	a.lost = append(a.lost[max(len(a.lost)+1-maxLost, 0):], lostRun{m.ID, m.Run, since})
}

// noteContact puts a gap in the log if events may have come and expired since the last contact.
func (e *Events) noteContact() {
	j, a := &e.log, &e.absence
	if j.fault != nil {
		return // a member that can store nothing is as good as absent
	}
	heard := j.durable.Heard
	j.durable.Heard = max(e.logTime(), 1)
	absent := a.owed || heard != 0 && e.logTime()-heard > max(e.retention.Age, absentPeriods*e.period)
	if absent && e.keptAlone(heard) {
		e.reunited(telling)
	}
	if absent {
		a.owed, a.quietUntil = false, e.now+healing
		e.append(&Record{Gap: &Gap{}, At: e.logTime()})
	}
	if absent || heard == 0 {
		j.cutAt, e.stirred = e.now, true // a checkpoint remembers the contact
	}
}

// keptAlone reports whether the log took events after the last contact, which are now too old to name.
// A run that was stopped has its last contact from a checkpoint, and so knows it only that closely.
func (e *Events) keptAlone(heard LogTime) bool {
	newest := e.log.durable.Newest
	slack := max(e.retention.Age/segmentsPerLog, e.period) + absentPeriods*e.period
	return heard != 0 && newest > heard+slack && e.beyondRecall(e.logTime()-newest)
}

// beyondRecall reports whether a pull may fail to name events this old. The margin is for the time it takes to give a member up.
func (e *Events) beyondRecall(age time.Duration) bool { return age > e.horizon()-healing }

// reunited takes note that a partition has ended which outlasted the memory of
// its events. Members that restarted meanwhile cannot see that, so it is passed on.
func (e *Events) reunited(tellFor time.Duration) {
	a := &e.absence
	if a.tellUntil != 0 && e.now < a.tellUntil+healing {
		return
	}
	a.tellUntil = e.now + min(tellFor, telling)
	// What was published before our log began is not owed to us.
	if e.now >= a.quietUntil && e.beyondRecall(e.logTime()) {
		a.owed = true
	}
}

// reunionNews returns for how much longer to tell peers of a reunion.
func (e *Events) reunionNews() time.Duration { return max(e.absence.tellUntil-e.now, 0) }

// Changed watches for a member that was thought failed and was running all
// along. It may have been across a partition, with events of its own.
func (e *Events) Changed(change swim.Change) {
	a, m := &e.absence, change.New
	wasServing, status := change.Old != nil && change.Old.State.Status.Serving(), m.State.Status
	switch {
	case wasServing && status == swim.Failed:
		a.lose(m, e.now)
	case change.Old == nil && status == swim.Failed:
		// It failed before this run began.
		a.lose(m, e.now-m.Age)
	case !wasServing && status.Serving():
		if i := slices.IndexFunc(a.lost, func(l lostRun) bool { return l.id == m.ID }); i >= 0 {
			if a.lost[i].run == m.Run {
				e.returned(a.lost[i])
			}
			a.lost = slices.Delete(a.lost, i, i+1)
		}
	}
}

func (e *Events) returned(l lostRun) {
	if e.beyondRecall(e.now - l.since) {
		e.reunited(telling)
	}
	if e.table.Span(e.table.Self().ID, l.id) < welcomers {
		e.pullWithin(e.host.Timeout(), l.id)
	}
}
