package groups

import (
	"cmp"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/idset"
)

// record is what members tell each other of a group: a change in a note, or all
// of it in a sync or a checkpoint. Every field only grows, so records merge in any order.
type record struct {
	Name string `cbor:"1,keyasint"`
	// Epoch rises when the group is deleted, which voids all that an earlier epoch said.
	Epoch      uint64     `cbor:"2,keyasint,omitempty"`
	Definition definition `cbor:"3,keyasint,omitzero"`
	// Acked is done whatever the topics are, and Progress only under its own.
	Acked    idset.Set  `cbor:"4,keyasint,omitzero"`
	Progress []progress `cbor:"5,keyasint,omitempty"`
	// Overdue was not done when it went beyond the memory of any log.
	Overdue  idset.Set `cbor:"6,keyasint,omitzero"`
	Failures []failure `cbor:"7,keyasint,omitempty"`
	Reports  []report  `cbor:"8,keyasint,omitempty"`
	// Surveyed is set in checkpoints alone. It spares the next run a survey.
	Surveyed bool `cbor:"9,keyasint,omitempty"`
	// Doubting is set in syncs alone. It says that the sender may owe events of other topics, and so cannot end a doubt.
	Doubting bool `cbor:"10,keyasint,omitempty"`
}

// bare reports whether it says nothing but its epoch, as a deletion does.
func (r *record) bare() bool {
	return !r.Definition.exists() && r.Acked.IsZero() && r.Overdue.IsZero() && len(r.Progress)+len(r.Failures)+len(r.Reports) == 0
}

// definition is what users set. A group exists once any of it has been.
type definition struct {
	Topics      setting[[]string]      `cbor:"1,keyasint,omitzero"`
	AckTimeout  setting[time.Duration] `cbor:"2,keyasint,omitzero"`
	MaxAttempts setting[int]           `cbor:"3,keyasint,omitzero"`
}

func (d *definition) exists() bool {
	return d.Topics.Version+d.AckTimeout.Version+d.MaxAttempts.Version > 0
}

func (d *definition) ackTimeout() time.Duration {
	return min(max(cmp.Or(d.AckTimeout.Value, api.DefaultAckTimeout), api.MinAckTimeout), api.MaxAckTimeout)
}

// setting is a value of which the latest write wins, and of concurrent ones the luckier.
type setting[T any] struct {
	Version uint64 `cbor:"1,keyasint"`
	Luck    uint64 `cbor:"2,keyasint"`
	Value   T      `cbor:"3,keyasint"`
}

func (s setting[T]) next(value T, luck uint64) setting[T] {
	return setting[T]{s.Version + 1, luck, value}
}

// merge reports whether the other one won.
func (s *setting[T]) merge(other setting[T]) bool {
	won := cmp.Or(cmp.Compare(other.Version, s.Version), cmp.Compare(other.Luck, s.Luck)) > 0
	if won {
		*s = other
	}
	return won
}

// failure counts the failed deliveries of an event, so that a new owner goes on counting.
type failure struct {
	_     struct{} `cbor:",toarray"`
	ID    idset.ID
	Count int
}

// run is one process of a member.
type run struct {
	_      struct{} `cbor:",toarray"`
	Member string
	Nonce  uint32
}

func (r run) compare(other run) int {
	return cmp.Or(cmp.Compare(r.Member, other.Member), cmp.Compare(r.Nonce, other.Nonce))
}

// report is a run's word on its part in a group. It counts for as long as that run is live.
type report struct {
	Run run    `cbor:"1,keyasint"`
	Seq uint64 `cbor:"2,keyasint"`
	// Seats numbers its consumers, and Benched those that get keys only if no other anywhere can.
	Seats   []uint16 `cbor:"3,keyasint,omitempty"`
	Benched []uint16 `cbor:"4,keyasint,omitempty"`
	// Ticket rises whenever those change, so that no view comes round twice.
	Ticket uint64 `cbor:"5,keyasint,omitempty"`
	// View promises that the run starts no event in a slot that this view gives to another.
	View uint64 `cbor:"6,keyasint,omitempty"`
	// Holding has the hashes of the keys that it has given up, and of which it still has an event out.
	Holding []uint32 `cbor:"7,keyasint,omitempty"`
	// Joining says that it has consumers, and has yet to be agreed with.
	Joining bool `cbor:"8,keyasint,omitempty"`
}

func (r *report) consumers() int { return len(r.Seats) + len(r.Benched) }
