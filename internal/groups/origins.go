package groups

import (
	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
)

// pastOrigins is how many origins the groups remember after the log has forgotten them.
const pastOrigins = 256

// origins says which published events have come to this member's log, and which have gone from it.
type origins map[disseminate.Origin]origin

type origin struct {
	Member string `cbor:"1,keyasint"`
	// Last is the highest number that has come, and Lost the highest that was dropped or skipped.
	Last uint64 `cbor:"2,keyasint"`
	Lost uint64 `cbor:"3,keyasint,omitempty"`
	// End is the position after its latest entry.
	End uint64 `cbor:"4,keyasint,omitempty"`
}

func (o origins) follow(entry eventlog.Entry) {
	if b := entry.Batch; b != nil {
		o.raise(b.First.Origin, origin{Member: b.Member, Last: b.Last().Seq, End: entry.End()})
		return
	}
	for _, skip := range entry.Gap.Skips {
		o.raise(skip.Last.Origin, origin{Member: skip.Member, Last: skip.Last.Seq, Lost: skip.Last.Seq, End: entry.End()})
	}
}

func (o origins) raise(id disseminate.Origin, to origin) {
	if was := o[id]; shared(id) {
		o[id] = origin{to.Member, max(was.Last, to.Last), max(was.Lost, to.Lost), max(was.End, to.End)}
	}
}

// expire takes in the log's floor. It removes the origins that the log has forgotten, and returns all their events.
func (o origins) expire(floor *disseminate.Checkpoint) (forgotten idset.Set) {
	for _, s := range floor.Vector {
		o.raise(s.Origin, origin{Member: s.Member, Last: s.Seq, Lost: s.Seq, End: floor.Position + 1})
	}
	for id, from := range o {
		if from.End <= floor.Position {
			forgotten.Add(idset.Span{Origin: id, First: 1, Last: from.Last})
			delete(o, id)
		}
	}
	return forgotten
}

func (o origins) known() idset.Set { return o.upTo(func(from origin) uint64 { return from.Last }) }
func (o origins) lost() idset.Set  { return o.upTo(func(from origin) uint64 { return from.Lost }) }

func (o origins) upTo(last func(origin) uint64) (set idset.Set) {
	for id, from := range o {
		set.Add(idset.Span{Origin: id, First: 1, Last: last(from)})
	}
	return set
}

func (o origins) unknown(id disseminate.Origin) bool { return o[id].Last == 0 }
