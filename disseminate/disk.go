package disseminate

import (
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/swimd/swimd/swim"
)

// Disk keeps a member's log, as a row of segments. Its methods only start the
// work. At most one write and one read are under way at a time.
type Disk interface {
	// WriteLog ends in a call of Events.Written.
	WriteLog(*Write)
	// ReadLog runs the query on what is durable, and ends in a call of Events.Fetched.
	ReadLog(*Query)
}

// Write is one step of the log. If it fails, only its Drop may have happened.
type Write struct {
	// Drop is how many of the oldest segments to delete first.
	Drop int
	// Start, if set, begins a new segment. A run's first write always does.
	Start   *Checkpoint
	Records []*Record
}

// Segment is a checkpoint and the records that follow it, as the disk has them.
type Segment interface {
	Bytes() int64
	// Start returns nil if the segment has been dropped or damaged.
	Start() (*Checkpoint, error)
	// Records ends early, without an error, where the segment is damaged.
	Records() iter.Seq2[*Record, error]
}

// LastPassed finds the last segment whose checkpoint a reader is past, or else the oldest.
func LastPassed(segments []Segment, past func(*Checkpoint) bool) int {
	ahead := func(i int) bool {
		start, err := segments[i].Start()
		return err != nil || start == nil || !past(start)
	}
	// Most readers are nearly up to date.
	if last := len(segments) - 1; last > 0 && !ahead(last) {
		return last
	}
	return max(sort.Search(len(segments), ahead)-1, 0)
}

// Checkpoint sums up a log as far as some position. The oldest segment's is
// the log's floor: all that it covers has been dropped.
type Checkpoint struct {
	// Position counts the events, notes and gaps so far.
	Position uint64  `cbor:"1,keyasint"`
	At       LogTime `cbor:"2,keyasint"`
	Vector   Vector  `cbor:"3,keyasint,omitempty"`
	Lamport  uint64  `cbor:"4,keyasint,omitempty"`
	// Newest is when the youngest event was born.
	Newest LogTime `cbor:"5,keyasint"`
	// Heard is when a peer's digest was last seen, or 0 if none ever was.
	Heard LogTime `cbor:"6,keyasint,omitempty"`
	// Own is the last event published here, and OwnEnd the position after it.
	Own    EventID `cbor:"7,keyasint,omitzero"`
	OwnEnd uint64  `cbor:"8,keyasint,omitempty"`
	// Keys counts the records that have an idempotency key.
	Keys uint64 `cbor:"9,keyasint,omitempty"`
	// Quiet counts the notes since the last record that a subscriber would see.
	Quiet uint64 `cbor:"10,keyasint,omitempty"`
}

// longAgo is before any event was born, and can be added to.
const longAgo LogTime = -swim.Never / 2

func (c *Checkpoint) apply(r *Record) {
	c.Vector.apply(r)
	c.Position, c.At = c.Position+r.Len(), max(c.At, r.At)
	if c.Quiet += r.Len(); !r.IsNote() {
		c.Quiet = 0
	}
	if r.Gap != nil {
		c.Lamport, c.Newest = max(c.Lamport, r.Gap.Lamport), max(c.Newest, r.At)
		return
	}
	c.Lamport, c.Newest = max(c.Lamport, r.Batch.lastStamp()), max(c.Newest, r.born())
	// A note never holds up retention: what it changed is saved elsewhere.
	if r.Own && !r.IsNote() {
		c.Own, c.OwnEnd = r.Batch.Last(), c.Position
	}
	if r.Key != nil {
		c.Keys++
	}
}

// Recovered is what a run needs of the log that earlier runs left. The zero value is an empty log.
type Recovered struct {
	end      Checkpoint
	segments []segment
	keys     keys
	now      LogTime
}

// Lamport returns the highest stamp in the log.
func (r Recovered) Lamport() uint64 { return r.end.Lamport }

// Recover reads a log whose last write was this long ago. Of the records it
// reads only the last segment's, and those with the latest idempotency keys.
// Every segment must have its Start.
func Recover(segments []Segment, down time.Duration) (Recovered, error) {
	var r Recovered
	var keysBefore []uint64
	for i, s := range segments {
		start, err := s.Start()
		if err != nil {
			return r, err
		}
		if r.end = *start; i > 0 {
			r.segments[i-1].reach(start)
		}
		r.segments, keysBefore = append(r.segments, segment{first: start.Position, bytes: s.Bytes()}), append(keysBefore, start.Keys)
	}
	r.end.Vector = slices.Clone(r.end.Vector)
	for i, s := range segments {
		last := i == len(segments)-1
		if !last && (keysBefore[i+1] == keysBefore[i] || keysBefore[i+1]+RememberedKeys <= r.end.Keys) {
			continue
		}
		for record, err := range s.Records() {
			if err != nil {
				return r, err
			}
			if r.keys.remember(record); last {
				r.end.apply(record)
			}
		}
		if last {
			r.segments[i].reach(&r.end)
			r.now = r.end.At + max(down, 0)
		}
	}
	return r, nil
}
