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
)

// absence notices when events may have come and expired out of this member's
// reach, so long ago that no peer can name them any more.
type absence struct {
	// owed says that the log lacks a gap for that, and quietUntil that it has just had one.
	owed       bool
	quietUntil swim.Time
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
	if j.failing {
		return // a member that can store nothing is as good as absent
	}
	heard := j.durable.Heard
	j.durable.Heard = max(e.logTime(), 1)
	absent := a.owed || heard != 0 && e.logTime()-heard > max(e.retention.Age, absentPeriods*e.period)
	if absent {
		a.owed, a.quietUntil = false, e.now+healing
		e.append(&Record{Gap: &Gap{}, At: e.logTime()})
	}
	if absent || heard == 0 {
		j.cutAt, e.stirred = e.now, true // a checkpoint remembers the contact
	}
}

// Changed watches for a member that was thought failed and was running all
// along. It may have been across a partition, with events of its own.
func (e *Events) Changed(change swim.Change) {
	a, m := &e.absence, change.New
	wasServing, status := change.Old != nil && change.Old.State.Status.Serving(), m.State.Status
	switch {
	case wasServing && status == swim.Failed:
		a.lose(m, e.now)
	case change.Old == nil && status == swim.Failed:
		// It failed before this run began. What it published before our log began is not owed to us.
		a.lose(m, e.now-min(m.Age, e.logTime()))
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
	// Within the horizon a pull says exactly what was missed. The margin is for the time it took to give the member up.
	if e.now-l.since > e.horizon()-healing && e.now >= e.absence.quietUntil {
		e.absence.owed = true
	}
	if e.table.Span(e.table.Self().ID, l.id) < welcomers {
		e.pullWithin(e.host.Timeout(), l.id)
	}
}
