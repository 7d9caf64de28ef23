package groups

import (
	"container/heap"
	"slices"
	"time"
)

// A failed event rests for firstBackoff, and then twice as long each time.
const firstBackoff, maxBackoff = 100 * time.Millisecond, 30 * time.Second

// settle takes an ack or a nack. It reports false if the event has since been given to another.
func (p *participant) settle(r receipt, ok bool, now time.Time) bool {
	k := p.tried[r.id]
	if k == nil || k.last.receipt != r {
		if c := p.seated(int16(r.seat)); c != nil {
			c.answered(ok, now)
		}
		// A repeat does no harm. An older gap leaves no trace, and one that is still owed comes again.
		return p.settleLapsed(r, ok) || p.progress.Done.Has(r.id) || r.id.Origin.Local()
	}
	d := k.last
	d.consumer.answered(ok, now)
	switch k.state {
	case out:
		d.end(now)
	case resting, ready:
		if !ok {
			return true
		}
		p.recall(k) // the ack is late, but nobody else has had the event yet
	default:
		return true
	}
	if ok {
		p.finish(k)
	} else {
		p.fail(k, now)
	}
	return true
}

// recall takes a key out of whatever it waits in.
func (p *participant) recall(k *key) {
	if k.state == resting {
		p.retries.remove(k)
		return
	}
	delete(p.parked, k)
	for _, c := range p.consumers {
		c.ready = slices.DeleteFunc(c.ready, func(other *key) bool { return other == k })
	}
}

// fail puts an event back, or gives it up.
func (p *participant) fail(k *key, now time.Time) {
	e, limit := k.queue[0], p.MaxAttempts.Value
	if e.gap == nil && limit > 0 && k.failures+1 >= limit && !p.done(e) {
		p.bury(k)
	} else {
		p.retry(k, now)
	}
}

// retry counts a failure, and puts the event back.
func (p *participant) retry(k *key, now time.Time) {
	e := k.queue[0]
	k.failures++
	if e.gap == nil {
		p.counts.Retried++
		f := failure{ID: e.id, Count: k.failures}
		p.next.failures = append(p.next.failures, f)
		p.mergeFailure(f) // ahead of the note, in case the key is let go and read again first
	}
	if p.strays[k] {
		p.offer(k)
		return
	}
	k.state, k.retryAt = resting, now.Add(min(firstBackoff<<min(max(k.failures-1, 0), 16), maxBackoff))
	heap.Push(&p.retries, k)
}

// expire deals with every timeout and wait that has ended.
func (p *participant) expire(now time.Time) {
	for d := oldest(&p.orphans); d != nil && due(d.since.Add(deathGrace), now); d = oldest(&p.orphans) {
		switch d.unlist(); {
		case d.blameless:
			p.offer(d.key)
		case d.attempt == 1:
			p.retry(d.key, now) // whatever the limit, since a consumer that hangs up may never have read it
		default:
			p.fail(d.key, now)
		}
	}
	for i := len(p.consumers) - 1; i >= 0; i-- { // one that is leaving may go meanwhile
		p.consumers[i].expire(now)
	}
	for len(p.retries) > 0 && due(p.retries[0].retryAt, now) {
		p.offer(heap.Pop(&p.retries).(*key))
	}
}

func (c *Consumer) expire(now time.Time) {
	if due(c.benchedUntil, now) {
		c.strikes = 0
		c.setBenched(false, now)
	}
	for d := oldest(&c.out); d != nil && due(d.since.Add(c.p.ackTimeout()), now); d = oldest(&c.out) {
		if !c.heard.After(d.since) {
			c.silent = true
			c.setBenched(true, now)
		}
		d.end(d.since)
		c.p.fail(d.key, now)
	}
}

func (p *participant) nextExpiry() (next time.Time) {
	if d := oldest(&p.orphans); d != nil {
		next = d.since.Add(deathGrace)
	}
	if len(p.retries) > 0 {
		next = soonest(next, p.retries[0].retryAt)
	}
	for _, c := range p.consumers {
		if next = soonest(next, c.benchedUntil); c.out.Len() > 0 {
			next = soonest(next, oldest(&c.out).since.Add(p.ackTimeout()))
		}
	}
	return next
}

// retries is the resting keys, as a heap with the soonest first.
type retries []*key

func (r retries) Len() int           { return len(r) }
func (r retries) Less(i, j int) bool { return r[i].retryAt.Before(r[j].retryAt) }

func (r retries) Swap(i, j int) {
	r[i], r[j] = r[j], r[i]
	r[i].retryIndex, r[j].retryIndex = i, j
}

func (r *retries) Push(item any) {
	k := item.(*key)
	k.retryIndex, *r = len(*r), append(*r, k)
}

func (r *retries) Pop() any {
	last := len(*r) - 1
	k := (*r)[last]
	(*r)[last], *r = nil, (*r)[:last]
	return k
}

func (r *retries) remove(k *key) { heap.Remove(r, k.retryIndex) }
