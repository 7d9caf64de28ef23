package groups

import (
	"container/list"
	"math/rand/v2"
	"time"

	"github.com/swimd/swimd/internal/idset"
)

// participant is this member's part in a group: its consumers, the slots that it
// holds, and the events on their way through. Every input ends in a call of advance.
type participant struct {
	*group
	ownership
	backlog
	outbox

	// consumers are in the order of their seats.
	consumers []*Consumer
	// tried has the keys whose first event has been delivered, by that event.
	tried   map[idset.ID]*key
	retries retries
	// orphans are the deliveries of consumers that have died, oldest first.
	orphans list.List
	lapsed  lapsed
	// serial numbers the deliveries. It starts at random, so that another run's receipts do not match.
	serial uint64
	gaps   gaps

	timer *time.Timer
	// timerAt is when the timer fires, or zero.
	timerAt time.Time
	// voided is set once the group has been deleted.
	voided bool
}

func (g *group) participate() *participant {
	if g.local == nil {
		p := &participant{group: g, tried: map[idset.ID]*key{}, lapsed: lapsed{events: map[idset.ID]receipt{}}, serial: uint64(rand.Uint32())}
		p.own.Run, p.parked, p.backlog = g.all.run(), map[*key]bool{}, newBacklog(g.all.log, g.all.room)
		p.giveUp(nil)
		g.local = p
	}
	return g.local
}

// advance does all that the last input or the time has made possible.
func (g *group) advance() {
	p := g.local
	if p == nil || p.voided {
		return
	}
	now := time.Now()
	p.expire(now)
	// A member that is behind could miss a report, but must still give up the slots of a consumer that has gone.
	behind := g.all.replica.Behind()
	if p.stale && (!behind || p.own.Ticket > 0) || due(p.recheckAt, now) {
		p.reconsider(now)
	}
	if p.gaps.suspected && !behind {
		p.findGap(now)
	}
	p.dispatch(now)
	p.readOn(now)
	p.flush(now)
	p.setTimer(now)
}

// after runs an input that has come from another goroutine.
func (p *participant) after(input func()) {
	p.all.mu.Lock()
	defer p.all.mu.Unlock()
	input()
	p.advance()
}

// setTimer only ever brings the timer forward. One that fires early costs less than moving it at every ack.
func (p *participant) setTimer(now time.Time) {
	next := soonest(p.nextExpiry(), p.recheckAt, p.readAt, p.flushAt, p.reportAt)
	if next.IsZero() || !p.timerAt.IsZero() && !next.Before(p.timerAt) {
		return
	}
	if p.timerAt = next; p.timer != nil {
		p.timer.Reset(next.Sub(now))
		return
	}
	p.timer = time.AfterFunc(next.Sub(now), func() { p.after(func() { p.timerAt = time.Time{} }) })
}

// changeTopics forgets what was queued under the old ones.
func (p *participant) changeTopics(outrun bool) {
	if outrun {
		p.evict() // they would get topics that they never asked for
	}
	p.held, p.stale = [slots]bool{}, true
	p.reseat()
}

// void ends our part in a group that has been deleted.
func (p *participant) void() {
	p.evict()
	p.voided = true
	p.next.finish(ErrNoGroup)
}

// The zero time stands for never.

func due(at, now time.Time) bool { return !at.IsZero() && !now.Before(at) }

func soonest(times ...time.Time) (first time.Time) {
	for _, at := range times {
		if first.IsZero() || due(at, first) {
			first = at
		}
	}
	return first
}
