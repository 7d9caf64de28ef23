package client

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
)

// pool runs deliveries in the order of their arrival, a limited number at once,
// and one of each key. It outlasts a stream, because a handler may.
type pool struct {
	limit   int
	workers sync.WaitGroup

	mu      sync.Mutex
	keys    map[string]*turn
	ready   []*turn
	busy    int
	stopped bool
}

// turn is a key that is running, waiting in ready, or running with a delivery behind it.
type turn struct {
	key     string
	waiting *delivery
	// cancel is set while it runs.
	cancel context.CancelCauseFunc
}

// keyOf is what orders an item. A gap has no place among the keys.
func keyOf(item api.Item) string {
	if item.Type != api.Event {
		return "receipt " + item.Receipt
	}
	return "key " + cmp.Or(item.Key, strings.ToLower(item.Topic))
}

// add queues a delivery. The agent hands out one item of a key at a time, so it has taken back any earlier one.
func (p *pool) add(d *delivery) {
	key := keyOf(d.item)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	t := p.keys[key]
	switch {
	case t == nil:
		t = &turn{key: key}
		p.keys[key], p.ready = t, append(p.ready, t)
	case t.cancel != nil:
		t.cancel(ErrAckTimeout)
		d.overtaken = true
	}
	t.waiting = d
	if p.busy < p.limit && len(p.ready) > 0 {
		p.busy++
		p.workers.Go(p.work)
	}
}

func (p *pool) work() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.ready) > 0 && !p.stopped {
		t := p.ready[0]
		d := t.waiting
		ctx, cancel := context.WithCancelCause(d.from.open)
		p.ready, t.waiting, t.cancel = p.ready[1:], nil, cancel
		p.mu.Unlock()
		d.run(ctx)
		cancel(nil)
		p.mu.Lock()
		if t.cancel = nil; t.waiting != nil {
			p.ready = append(p.ready, t)
		} else {
			delete(p.keys, t.key)
		}
	}
	p.busy--
}

// stop lets no further delivery start.
func (p *pool) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
}
