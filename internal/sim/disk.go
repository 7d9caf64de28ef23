package sim

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

// diskDelay is how long a sound disk takes to read, or to write and sync.
const diskDelay = 300 * time.Microsecond

var errDiskFull = errors.New("no space left on device")

// EventLog is the durable part of a host's log of published events. Copies of it are independent.
type EventLog struct {
	segments  []segment
	writtenAt swim.Time
}

type segment struct {
	start   *disseminate.Checkpoint
	records []*disseminate.Record
	bytes   int64
}

func (s segment) Bytes() int64                            { return s.bytes }
func (s segment) Start() (*disseminate.Checkpoint, error) { return s.start, nil }

func (s segment) Records() iter.Seq2[*disseminate.Record, error] {
	return func(yield func(*disseminate.Record, error) bool) {
		for _, r := range s.records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func (l EventLog) list() (segments []disseminate.Segment) {
	for _, s := range l.segments {
		segments = append(segments, s)
	}
	return segments
}

func (l EventLog) recover(now swim.Time) disseminate.Recovered {
	recovered, err := disseminate.Recover(l.list(), now-l.writtenAt)
	if err != nil {
		panic(err) // no read of this disk fails
	}
	return recovered
}

// Publish hands the running agent a publication, now or as soon as it is no longer paused.
func (h *Host) Publish(p *disseminate.Publication) {
	h.agent.doEvents(func(e *disseminate.Events) { e.Publish(p) })
}

func (a *agent) doEvents(input func(*disseminate.Events)) {
	a.run(func() { a.node.DoEvents(a.host.cluster.now, input) })
}

func (a *agent) afterDisk(do func()) {
	a.host.cluster.After(cmp.Or(a.host.DiskDelay, diskDelay), func() {
		if a.alive() {
			do()
		}
	})
}

func (a *agent) WriteLog(w *disseminate.Write) {
	h := a.host
	h.Disk.Events.segments, a.unsynced = h.Disk.Events.segments[w.Drop:], w
	a.afterDisk(func() {
		a.unsynced = nil
		if h.DiskFull {
			a.doEvents(func(e *disseminate.Events) { e.Written(0, errDiskFull) })
			return
		}
		size := h.store(w.Start, w.Records)
		a.doEvents(func(e *disseminate.Events) { e.Written(size, nil) })
	})
}

func (a *agent) ReadLog(q *disseminate.Query) {
	a.afterDisk(func() {
		page, err := q.Run(a.host.Disk.Events.list())
		a.doEvents(func(e *disseminate.Events) { e.Fetched(page, err) })
	})
}

// tearWrite leaves on the disk any first part of a write that was not synced yet, perhaps none or all of it.
func (a *agent) tearWrite() {
	if h, w := a.host, a.unsynced; w != nil && len(w.Records) > 0 && !h.DiskFull {
		if kept := h.cluster.Rand.IntN(len(w.Records) + 1); kept > 0 {
			h.store(w.Start, w.Records[:kept])
		}
	}
}

// store makes records durable, and returns the size of the last segment.
func (h *Host) store(start *disseminate.Checkpoint, records []*disseminate.Record) int64 {
	c, log := h.cluster, &h.Disk.Events
	log.segments, log.writtenAt = slices.Clone(log.segments), c.now
	if start != nil {
		log.segments = append(log.segments, segment{start: start})
	}
	last := &log.segments[len(log.segments)-1]
	last.records = append(slices.Clip(last.records), records...)
	for _, r := range records {
		last.bytes += int64(r.Size())
		if c.OnDeliver != nil {
			c.OnDeliver(h, r)
		}
	}
	return last.bytes
}
