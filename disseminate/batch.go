package disseminate

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Origin names one numbered log of published events. It is random and lasts
// at most one run, so a restored backup or a clone never reuses a number.
type Origin uint64

// localOrigin numbers the events that never leave this member.
const localOrigin Origin = 0

// Local reports whether an origin's events stay in this member's log.
func (o Origin) Local() bool { return o == localOrigin }

// EventID names a published event. Seq counts from 1.
type EventID struct {
	_      struct{} `cbor:",toarray"`
	Origin Origin
	Seq    uint64
}

func (id EventID) String() string { return fmt.Sprintf("%016x-%d", uint64(id.Origin), id.Seq) }

// ParseEventID reads what String wrote.
func ParseEventID(text string) (id EventID, ok bool) {
	hex, decimal, _ := strings.Cut(text, "-")
	origin, originErr := strconv.ParseUint(hex, 16, 64)
	seq, seqErr := strconv.ParseUint(decimal, 10, 64)
	return EventID{Origin: Origin(origin), Seq: seq}, len(hex) == 16 && originErr == nil && seqErr == nil && seq > 0
}

// Batch is the events of one publish, or a note. They have consecutive numbers and stamps,
// and are stored, sent and delivered whole. A batch is never modified once made.
type Batch struct {
	First   EventID `cbor:"1,keyasint"`
	Count   uint32  `cbor:"2,keyasint"`
	Member  string  `cbor:"3,keyasint"`
	Lamport uint64  `cbor:"4,keyasint"`
	// After names the direct predecessors from other origins: the events that
	// the publisher had delivered, and that no other of those came after.
	After []EventID `cbor:"5,keyasint,omitempty"`
	Topic string    `cbor:"6,keyasint"`
	// Body holds the keys and payloads. The protocol never looks inside.
	Body []byte `cbor:"7,keyasint"`
}

// Last names the batch's last event.
func (b *Batch) Last() EventID {
	return EventID{Origin: b.First.Origin, Seq: b.First.Seq + uint64(b.Count) - 1}
}

func (b *Batch) lastStamp() uint64 { return b.Lamport + uint64(b.Count) - 1 }

// Upper bounds on encoded sizes, framing included.
const (
	batchOverhead = 80
	eventIDSize   = 19
	skipOverhead  = 48
)

func (b *Batch) size() int {
	return batchOverhead + len(b.Member) + len(b.Topic) + len(b.Body) + eventIDSize*len(b.After)
}

func (b *Batch) valid() bool {
	return b != nil && b.Count > 0 && b.First.Origin != localOrigin && b.First.Seq > 0 && b.Last().Seq >= b.First.Seq
}

// Gap stands in a log for events that could no longer be had.
type Gap struct {
	// Skips is empty after an absence longer than retention: what was missed is not known.
	Skips []Skip `cbor:"1,keyasint,omitempty"`
	// Lamport is at least the stamp of every event skipped.
	Lamport uint64 `cbor:"2,keyasint,omitempty"`
}

// Skip is the events of one origin from number From to Last.
type Skip struct {
	Last   EventID `cbor:"1,keyasint"`
	From   uint64  `cbor:"2,keyasint,omitempty"`
	Member string  `cbor:"3,keyasint"`
	// Age is that of the last one, counted as the record's is.
	Age time.Duration `cbor:"4,keyasint,omitempty"`
}

// Record is one entry of a member's log: a batch or a gap. A log is in causal
// order, so whoever replays one from its start needs no other ordering data.
type Record struct {
	Batch *Batch `cbor:"1,keyasint,omitempty"`
	Gap   *Gap   `cbor:"2,keyasint,omitempty"`
	// Age is how old the batch was at At, or on the wire when it was sent. Relaying never resets it.
	Age time.Duration `cbor:"3,keyasint,omitempty"`

	// The rest is for this member's log alone, and is never sent.

	At LogTime `cbor:"4,keyasint,omitempty"`
	// Own says that the batch was published here, and Key under which idempotency key.
	Own bool `cbor:"5,keyasint,omitempty"`
	Key *Key `cbor:"6,keyasint,omitempty"`
}

// LogTime is the time since a member's log was begun. It runs on across restarts.
type LogTime = time.Duration

// Len is how many positions the record takes in a log: one for each event, or one for a gap.
func (r *Record) Len() uint64 {
	if r.Batch == nil {
		return 1
	}
	return uint64(r.Batch.Count)
}

// Backfill reports whether all that the record tells of happened before this log was begun.
func (r *Record) Backfill() bool {
	if r.Batch != nil {
		return r.born() < 0
	}
	for _, skip := range r.Gap.Skips {
		if skip.Age <= r.At {
			return false
		}
	}
	return len(r.Gap.Skips) > 0
}

// Size is at least the record's encoded size.
func (r *Record) Size() int {
	if r.Batch != nil {
		return r.Batch.size()
	}
	size := batchOverhead
	for _, skip := range r.Gap.Skips {
		size += skipOverhead + len(skip.Member)
	}
	return size
}

func (r *Record) born() LogTime { return r.At - r.Age }
