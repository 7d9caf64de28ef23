package disseminate

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

const (
	// A segment holds at most a sixteenth of retention, by age and by size, since it is dropped whole.
	segmentsPerLog = 16
	// maxSegmentBytes keeps short the search for a record, which reads its segment from the start.
	maxSegmentBytes = 1 << 20
	// sourceBytes is about what one origin adds to a checkpoint.
	sourceBytes = 48
)

// segment is what retention needs to know of a Segment.
type segment struct {
	first uint64
	bytes int64
	// newest and ownEnd are as in the checkpoint at its end.
	newest LogTime
	ownEnd uint64
}

func (s *segment) reach(end *Checkpoint) { s.newest, s.ownEnd = end.Newest, end.OwnEnd }

// segmentBytes grows with the vector, so that checkpoints stay a small part of the log.
func (e *Events) segmentBytes() int64 {
	return max(min(e.retention.Bytes/segmentsPerLog, maxSegmentBytes), int64(8*sourceBytes*len(e.log.accepted)))
}

// segmentFull is never true of an empty segment, whatever the disk charges for one.
func (e *Events) segmentFull() bool {
	last := e.log.segments[len(e.log.segments)-1]
	return last.first < e.log.durable.Position && last.bytes > e.segmentBytes()
}

// evict gives up the oldest segments that are past retention, and returns how many.
// The last one always stays, for its checkpoint.
func (e *Events) evict() (count int) {
	j := &e.log
	for ; count < len(j.segments)-1; count++ {
		s := j.segments[count]
		tooLarge := j.bytes+int64(j.backlogBytes) > e.retention.Bytes
		if s.newest > e.expiredBefore() && (!tooLarge || j.unshared(s) && e.host.KnowsPeers()) {
			break
		}
		j.bytes -= s.bytes
	}
	j.segments = slices.Delete(j.segments, 0, count)
	return count
}

func (e *Events) nextExpiry() swim.Time {
	if len(e.log.segments) < 2 {
		return swim.Never
	}
	return e.log.segments[0].newest + e.retention.Age - e.offset
}

// unshared reports whether a segment may hold the only copy of an event published here.
func (j *journal) unshared(s segment) bool { return s.ownEnd > max(s.first, j.shared) }

// pinnedBytes is the part of the log that size may not evict.
func (j *journal) pinnedBytes() int64 {
	if j.durable.OwnEnd <= j.shared {
		return 0
	}
	pinned := j.bytes
	for _, s := range j.segments {
		if j.unshared(s) {
			break
		}
		pinned -= s.bytes
	}
	return pinned
}

// share asks a peer to confirm our own events, so that size may evict them.
func (e *Events) share() {
	j := &e.log
	if e.confirms.sharing {
		return
	}
	e.confirms.sharing = true
	end := j.durable.OwnEnd
	e.await(&wait{id: j.durable.Own, need: 1, evenExpired: true, deadline: e.now + Patience, done: func(confirmed int) {
		if e.confirms.sharing = false; confirmed > 0 {
			j.shared = max(j.shared, end)
		}
	}})
}
