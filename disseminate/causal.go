package disseminate

import (
	"cmp"
	"maps"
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
	// asks counts the pulls since then, and askAt holds off the next.
	asks  int
	askAt swim.Time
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
		h.waiting = map[Origin][]held{}
		e.heldProgressed()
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
			h.count, h.bytes = h.count-1, h.bytes-freed.batch.size()
			e.heldProgressed()
			if e.consider(freed.batch, freed.born) {
				advanced = append(advanced, freed.batch.First.Origin)
			}
		}
	}
}

// heldProgressed gives what is still missing time to arrive by itself.
func (e *Events) heldProgressed() {
	h := &e.held
	h.progress, h.asks, h.askAt = e.now, 0, e.now+2*e.host.Timeout()
}

// flushHeld asks for what is missing. It leaves no standing plan to pull, and repeats itself
// only while there is no other, since a member that digests point to may be the only one that can help.
func (e *Events) flushHeld() swim.Time {
	h, p := &e.held, &e.pulling
	giveUp := h.progress + heldPeriods*e.period
	if h.count == 0 || e.now >= giveUp {
		*h = holdBack{}
		return swim.Never
	}
	if e.now < h.askAt {
		return min(h.askAt, giveUp)
	}
	if h.asks == 0 || p.due == swim.Never && e.now >= p.openUntil {
		e.pullWithin(0, h.nextToAsk())
	}
	// The longer nothing helps, the less often we ask.
	h.askAt = e.now + min(max((e.now-h.progress)/4, e.host.Timeout()), e.period)
	return min(h.askAt, giveUp)
}

// nextToAsk takes turns between the sender and the publishers. A sender passes on what it may
// be holding back itself, whereas a publisher has all that its batch comes after.
func (h *holdBack) nextToAsk() swim.ID {
	if h.asks++; h.asks%2 == 1 {
		return h.sender
	}
	origins := slices.Sorted(maps.Keys(h.waiting))
	return swim.IDOf(h.waiting[origins[h.asks/2%len(origins)]][0].batch.Member)
}
