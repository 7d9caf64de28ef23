package groups

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/chans"
)

const (
	// deathGrace is how long the events of a consumer that has gone wait for an ack that is already on its way.
	deathGrace = 250 * time.Millisecond
	// A consumer is benched once it has been silent for a whole timeout, or has failed this many events in a row.
	maxStrikes = 8
	// benchTime is the least for which it then leaves its keys to the others, unless it recovers.
	benchTime = 30 * time.Second
)

// Consumer is one instance of a group. It is for one goroutine, which must Close it.
type Consumer struct {
	p      *participant
	id     string
	seat   uint16
	window int
	wake   chan struct{}

	// The rest is guarded by Groups.mu.
	ready []*key
	// out has its deliveries, oldest first, and unsent those of them that Next has yet to return.
	out    list.List
	unsent []*delivery
	// leaving stops new deliveries, and gone says that it is no longer in the group.
	leaving, gone bool
	// heard is when it last answered, and silent says that a whole timeout has passed without that.
	heard        time.Time
	silent       bool
	strikes      int
	benchedUntil time.Time
}

// attach gives a new consumer the lowest free seat, so that one which reconnects gets its keys back.
func (p *participant) attach(id string, window int) *Consumer {
	seat := 0
	for seat < len(p.consumers) && int(p.consumers[seat].seat) == seat {
		seat++
	}
	c := &Consumer{p: p, id: id, seat: uint16(seat), window: window, wake: make(chan struct{}, 1)}
	p.consumers, p.stale = slices.Insert(p.consumers, seat, c), true
	return c
}

// seated returns the consumer in a seat, or nil.
func (p *participant) seated(seat int16) *Consumer {
	if i, found := slices.BinarySearchFunc(p.consumers, uint16(seat), func(c *Consumer, seat uint16) int { return cmp.Compare(c.seat, seat) }); found {
		return p.consumers[i]
	}
	return nil
}

// line may be called on a consumer that has just gone. The next reseat then finds the key another.
func (c *Consumer) line(k *key) {
	if k.state = ready; c != nil {
		c.ready = append(c.ready, k)
	}
}

func (c *Consumer) hasRoom() bool { return !c.leaving && c.out.Len() < c.window }
func (c *Consumer) hungry() bool  { return c.hasRoom() && len(c.ready) == 0 }

// Ready returns a channel that yields when Next may have something.
func (c *Consumer) Ready() <-chan struct{} { return c.wake }

// batchBytes bounds what one call of Next returns, but for its last item.
const batchBytes = 64 << 10

// Next returns the items that have been given to the consumer, and false once there will be no more.
func (c *Consumer) Next() (items []api.Item, more bool) {
	var batch []*delivery
	c.p.all.mu.Lock()
	for size := 0; len(c.unsent) > 0 && size < batchBytes; c.unsent[0], c.unsent = nil, c.unsent[1:] {
		if d := c.unsent[0]; d.in == &c.out {
			batch, size = append(batch, d), size+d.event.size()
		}
	}
	if more = !c.gone; len(c.unsent) > 0 {
		chans.Signal(c.wake)
	}
	c.p.all.mu.Unlock()
	items = make([]api.Item, len(batch))
	for i, d := range batch {
		items[i] = d.item(c.p.all.self)
	}
	return items, more
}

// Working reports whether the consumer is in its group and answers in time. Any goroutine may call it.
func (c *Consumer) Working() bool {
	c.p.all.mu.Lock()
	defer c.p.all.mu.Unlock()
	return !c.gone && !c.silent
}

// Close takes the consumer out of its group, and puts back what it holds.
func (c *Consumer) Close() { c.p.after(c.remove) }

// leave stops new deliveries. The consumer goes once it has settled those that it has.
func (c *Consumer) leave() {
	c.leaving, c.p.stale = true, true
	c.leaveIfIdle()
}

func (c *Consumer) leaveIfIdle() {
	if c.leaving && c.out.Len() == 0 {
		c.remove()
	}
}

func (c *Consumer) remove() {
	p := c.p
	if c.gone {
		return
	}
	c.gone, c.unsent, p.stale = true, nil, true
	p.consumers = slices.DeleteFunc(p.consumers, func(other *Consumer) bool { return other == c })
	chans.Signal(c.wake)
	for first, now := true, time.Now(); c.out.Len() > 0; first = false {
		d := oldest(&c.out)
		d.unlist()
		// Only the oldest can be blamed for the death. The others may never have been looked at.
		// One that was told to leave has given its events back, or its agent is stopping.
		d.since, d.blameless = now, !first || c.leaving
		d.enlist(&p.orphans)
	}
}

// evict ends every consumer's stream.
func (p *participant) evict() {
	for _, c := range slices.Clone(p.consumers) {
		c.remove()
	}
}

// answered takes note of an ack or a nack, even one that came too late.
func (c *Consumer) answered(ok bool, now time.Time) {
	if c.heard, c.silent, c.strikes = now, false, c.strikes+1; ok {
		c.strikes = 0
	}
	c.setBenched(c.strikes >= maxStrikes, now)
}

func (c *Consumer) setBenched(benched bool, now time.Time) {
	if benched == !c.benchedUntil.IsZero() {
		return
	}
	if c.benchedUntil, c.p.stale = (time.Time{}), true; benched {
		c.benchedUntil = now.Add(max(benchTime, 2*c.p.ackTimeout()))
	}
}
