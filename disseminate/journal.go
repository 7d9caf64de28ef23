package disseminate

import (
	"fmt"
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// maxBacklog bounds the bytes that wait for the disk.
	maxBacklog = 4 << 20
	// retryPeriods is how long after a failed write the next is tried, if no event calls for one sooner.
	retryPeriods = 5
	// hungAfter is how long a write may take before the disk counts as failing, as long as a stalled process is given.
	hungAfter = 15 * time.Second
)

var errHung = fmt.Errorf("a write has not ended in %v", hungAfter)

// journal is the log as the protocol sees it. Records are accepted at once and
// written in groups; nobody else hears of one before it is durable.
type journal struct {
	// durable sums up what is on the disk.
	durable Checkpoint
	// accepted and position take in the backlog too.
	accepted Vector
	position uint64

	backlog      []*Record // the write under way comes first
	backlogBytes int
	writing      *Write
	writingSince swim.Time

	segments []segment
	bytes    int64
	// cutAt is when the next segment must begin. It has passed until this run has one.
	cutAt swim.Time
	// fault says that the last write failed or hangs, and retryAt holds off any next one that has no records.
	fault   error
	retryAt swim.Time
	// shared is the position before which another member has all our own events.
	shared uint64
}

func newJournal(now swim.Time, r Recovered) journal {
	j := journal{durable: r.end, accepted: slices.Clone(r.end.Vector), position: r.end.Position, segments: r.segments, cutAt: now}
	if len(j.segments) == 0 {
		j.durable.Newest = longAgo
	}
	for _, s := range j.segments {
		j.bytes += s.bytes
	}
	return j
}

func (e *Events) append(r *Record) {
	j := &e.log
	j.accepted.apply(r)
	j.position += r.Len()
	j.backlog, j.backlogBytes = append(j.backlog, r), j.backlogBytes+r.Size()
	e.stirred = true
}

// hasRoom reports whether to take events from peers. Those turned away are pulled later.
func (e *Events) hasRoom() bool {
	return e.log.backlogBytes < maxBacklog && e.log.bytes < 2*e.retention.Bytes+maxBacklog
}

// flushLog starts the next write, if there is none under way and something to do.
func (e *Events) flushLog() swim.Time {
	j := &e.log
	if j.writing != nil {
		if hungAt := j.writingSince + hungAfter; e.now < hungAt {
			return hungAt
		}
		j.fault = errHung
		return swim.Never
	}
	if len(j.backlog) == 0 && e.now < j.retryAt {
		return j.retryAt
	}
	drop, cut := e.evict(), e.now >= j.cutAt || e.segmentFull()
	if drop == 0 && !cut && len(j.backlog) == 0 {
		return min(j.cutAt, e.nextExpiry())
	}
	count := 0
	for size := int64(0); count < len(j.backlog) && size < e.segmentBytes(); count++ {
		size += int64(j.backlog[count].Size())
	}
	j.writing, j.writingSince = &Write{Drop: drop, Records: slices.Clone(j.backlog[:count])}, e.now
	if cut {
		j.writing.Start = e.checkpoint()
	}
	e.host.WriteLog(j.writing)
	return e.now + hungAfter
}

// checkpoint also forgets the origins that have long been silent.
func (e *Events) checkpoint() *Checkpoint {
	j := &e.log
	j.durable.At = e.logTime()
	j.durable.Vector, j.accepted = j.durable.Vector.pruned(e.forgottenBefore()), j.accepted.pruned(e.forgottenBefore())
	start := j.durable
	start.Vector = slices.Clone(start.Vector)
	j.cutAt = e.now + max(e.retention.Age/segmentsPerLog, e.period)
	return &start
}

// Written reports the end of a write, and the size of the last segment after it.
func (e *Events) Written(segmentBytes int64, err error) {
	j, w := &e.log, e.log.writing
	j.writing, j.fault, e.stirred = nil, err, true
	if err != nil {
		e.rollBack(err)
		return
	}
	if w.Start != nil {
		j.segments = append(j.segments, segment{first: w.Start.Position})
	}
	for _, r := range w.Records {
		j.durable.apply(r)
		j.backlogBytes -= r.Size()
		e.stored(r)
	}
	if j.backlog = slices.Delete(j.backlog, 0, len(w.Records)); len(j.backlog) == 0 {
		j.backlog = nil
	}
	last := &j.segments[len(j.segments)-1]
	j.bytes, last.bytes = j.bytes+segmentBytes-last.bytes, segmentBytes
	last.reach(&j.durable)
	e.answerConfirms()
}

func (e *Events) stored(r *Record) {
	if r.Gap != nil {
		for _, skip := range r.Gap.Skips {
			if !skip.Last.Origin.Notes() {
				e.counts.Missed += skip.Last.Seq - skip.From + 1
			}
		}
		return
	}
	if !r.IsNote() {
		e.counts.Delivered += r.Len()
	}
	e.published(r)
}

// rollBack forgets all that is not durable. Nobody has heard of our own part, and peers still have the rest.
func (e *Events) rollBack(err error) {
	j := &e.log
	j.accepted, j.position = slices.Clone(j.durable.Vector), j.durable.Position
	// A checkpoint then finds out whether the disk is well again.
	j.cutAt, j.retryAt = e.now, e.now+retryPeriods*e.period
	// Only this member knows of an absence, so that gap has to wait for the disk.
	absence := slices.IndexFunc(j.backlog, func(r *Record) bool { return r.Gap != nil && len(r.Gap.Skips) == 0 })
	e.absence.owed = e.absence.owed || absence >= 0
	j.backlog, j.backlogBytes = nil, 0
	e.held = holdBack{}
	e.voidPulls()
	e.refuseUnwritten(fmt.Errorf("%w: %w", ErrDisk, err))
}
