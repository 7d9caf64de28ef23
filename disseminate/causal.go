package disseminate

import (
	"cmp"
	"slices"

	"github.com/swimd/swimd/swim"
)

const (
	// maxHeldBytes bounds the batches that wait for a predecessor. What does not fit is pulled later.
	maxHeldBytes = 8 << 20
	// heldPeriods is how long batches are held while none is released. Their
	// predecessors may be on no running member, and a pull brings both once they are.
	heldPeriods = 30
)

// holdBack keeps the batches that came before a predecessor.
type holdBack struct {
	// waiting has them under the origin of an event that they lack, in the order of its number.
	waiting      map[Origin][]held
	count, bytes int
	// sender sent the latest, and is the first to be asked for what is missing.
	sender swim.ID
	// progress is when holding began, or last ended for some batch.
	progress swim.Time
}

type held struct {
	batch *Batch
	born  LogTime
	needs uint64
}

// offer delivers a pushed batch if all its predecessors have been, and else holds it back.
func (e *Events) offer(b *Batch, born LogTime) {
	if e.consider(b, born) {
		e.release(b.First.Origin)
	}
}

// consider reports whether the batch was delivered.
func (e *Events) consider(b *Batch, born LogTime) bool {
	if e.log.accepted.covers(b.First) || born < e.expiredBefore() {
		return false
	}
	if missing, lacks := e.log.accepted.lacks(b); lacks && !e.noHoldBack {
		e.hold(missing, held{b, born, missing.Seq})
		return false
	}
	e.deliver(b, born)
	return true
}

// lacks returns a direct predecessor of the batch that the vector does not cover.
func (v Vector) lacks(b *Batch) (EventID, bool) {
	if previous := (EventID{Origin: b.First.Origin, Seq: b.First.Seq - 1}); !v.covers(previous) {
		return previous, true
	}
	for _, id := range b.After {
		if !v.covers(id) {
			return id, true
		}
	}
	return EventID{}, false
}

func (e *Events) deliver(b *Batch, born LogTime) {
	e.clock.Witness(b.lastStamp())
	e.append(&Record{Batch: b, At: e.logTime(), Age: e.logTime() - born})
}

func (e *Events) hold(missing EventID, batch held) {
	h := &e.held
	queue := h.waiting[missing.Origin]
	i, duplicate := slices.BinarySearchFunc(queue, batch, func(a, b held) int {
		return cmp.Or(cmp.Compare(a.needs, b.needs), cmp.Compare(a.batch.First.Origin, b.batch.First.Origin))
	})
	if duplicate || h.bytes+batch.batch.size() > maxHeldBytes {
		return
	}
	if h.waiting == nil {
		h.waiting, h.progress = map[Origin][]held{}, e.now
	}
	h.waiting[missing.Origin] = slices.Insert(queue, i, batch)
	h.count, h.bytes = h.count+1, h.bytes+batch.batch.size()
}

// release delivers whatever was waiting for an origin that has advanced, and whatever that frees in turn.
func (e *Events) release(origin Origin) {
	h := &e.held
	for advanced := []Origin{origin}; len(advanced) > 0 && h.count > 0; advanced = advanced[1:] {
		origin, queue := advanced[0], h.waiting[advanced[0]]
		seq, ready := e.log.accepted.get(origin).Seq, 0
		for ready < len(queue) && queue[ready].needs <= seq {
			ready++
		}
		if h.waiting[origin] = queue[ready:]; ready == len(queue) {
			delete(h.waiting, origin)
		}
		for _, freed := range queue[:ready] {
			h.count, h.bytes, h.progress = h.count-1, h.bytes-freed.batch.size(), e.now
			if e.consider(freed.batch, freed.born) {
				advanced = append(advanced, freed.batch.First.Origin)
			}
		}
	}
}

// flushHeld asks for what is missing, once it has had time to arrive by itself.
func (e *Events) flushHeld() swim.Time {
	h := &e.held
	giveUp := h.progress + heldPeriods*e.period
	if h.count == 0 || e.now >= giveUp {
		*h = holdBack{}
		return swim.Never
	}
	if stuck := h.progress + 2*e.host.Timeout(); e.now < stuck {
		return stuck
	}
	// The longer nothing helps, the less often we ask.
	e.pullWithin(min((e.now-h.progress)/4, e.period), h.sender)
	return giveUp
}

// replay takes records from a peer's log. They are in causal order and complete
// from where our own log stood, so a predecessor still missing has expired.
// It reports whether any of them was news.
func (e *Events) replay(records []Record) bool {
	before := e.log.position
	var gap Gap
	var advanced []Origin
	for _, r := range records {
		b := r.Batch
		switch {
		case b == nil:
			for _, skip := range r.Gap.Skips {
				e.skip(&gap, skip, r.Gap.Lamport)
				advanced = append(advanced, skip.Last.Origin)
			}
			continue
		case r.Age > e.retention.Age:
			e.skip(&gap, Skip{Last: b.Last(), Member: b.Member, Age: r.Age}, b.lastStamp())
		case !e.log.accepted.covers(b.First):
			e.skip(&gap, Skip{Last: EventID{Origin: b.First.Origin, Seq: b.First.Seq - 1}, Member: b.Member, Age: r.Age}, b.Lamport)
			e.closeGap(&gap)
			e.deliver(b, e.logTime()-r.Age)
		}
		advanced = append(advanced, b.First.Origin)
	}
	e.closeGap(&gap)
	// Only now: half of a gap does not cover all that its events came after.
	for _, origin := range slices.Compact(advanced) {
		e.release(origin)
	}
	return e.log.position > before
}

// skip adds to a gap whatever we lack up to an event.
func (e *Events) skip(gap *Gap, skip Skip, stamp uint64) {
	have := e.log.accepted.get(skip.Last.Origin).Seq
	if have >= skip.Last.Seq || have == 0 && skip.Age > e.horizon() {
		return
	}
	skip.From, gap.Lamport = have+1, max(gap.Lamport, stamp)
	if i := slices.IndexFunc(gap.Skips, func(s Skip) bool { return s.Last.Origin == skip.Last.Origin }); i < 0 {
		gap.Skips = append(gap.Skips, skip)
	} else if gap.Skips[i].Last.Seq < skip.Last.Seq {
		gap.Skips[i] = skip
	}
}

func (e *Events) closeGap(gap *Gap) {
	if len(gap.Skips) > 0 {
		e.clock.Witness(gap.Lamport)
		e.append(&Record{Gap: new(*gap), At: e.logTime()})
		*gap = Gap{}
	}
}
