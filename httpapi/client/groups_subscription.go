package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// A handler's context ends a tenth of the ack timeout early, or this much if that is less, so that it has stopped before the next attempt.
const longestMargin = 250 * time.Millisecond

// subscription is one stream, and so one consumer in the agent's eyes.
type subscription struct {
	*consumer
	id     string
	open   context.Context
	hangUp context.CancelCauseFunc
	// progress is when a handler last ended in time. That renews the timeouts of the items that wait.
	progress atomic.Pointer[time.Time]
	// used says that an item has come.
	used   atomic.Bool
	outbox outbox
}

// read never waits for a handler, so that the loss of the stream is noticed at once.
func (s *subscription) read(body io.Reader) error {
	defer s.hangUp(ErrStreamLost)
	defer context.AfterFunc(s.leaving, s.retire)()
	for field, value := range fields(body) {
		if string(field) != "data" {
			continue
		}
		var item api.Item
		if err := json.Unmarshal(value, &item); err != nil {
			return fmt.Errorf("cannot read an item of the group's stream: %w", err)
		}
		if item.Receipt != "" {
			s.used.Store(true)
			s.pool.add(&delivery{item: item, from: s, received: time.Now()})
		}
	}
	return nil
}

// retire asks until the stream ends, since an agent that has only just joined its cluster may not know the consumer yet.
func (s *subscription) retire() {
	for s.open.Err() == nil {
		err := s.client.RetireConsumer(s.open, s.group, s.id)
		if refused(err) || err != nil && !s.used.Load() {
			s.hangUp(ErrStreamLost)
		}
		select {
		case <-s.failed.Done():
			s.finish()
			s.hangUp(ErrStreamLost) // the agent would wait for the items that were left
		case <-s.open.Done():
		case <-time.After(longestPause):
		}
	}
}

// delivery is an item on its way through the pool.
type delivery struct {
	item     api.Item
	from     *subscription
	received time.Time
	// overtaken says that it had to wait for its key, so that later items may have run first.
	overtaken bool
}

// run calls the handler, for no longer than the agent leaves the item with this consumer, and settles the item.
func (d *delivery) run(ctx context.Context) {
	s, since := d.from, d.received
	if progress := s.progress.Load(); progress != nil && progress.After(since) && !d.overtaken {
		since = *progress
	}
	timeout := cmp.Or(time.Duration(d.item.AckTimeout), api.DefaultAckTimeout)
	ctx, cancel := context.WithDeadlineCause(ctx, since.Add(timeout-min(timeout/10, longestMargin)), ErrAckTimeout)
	defer cancel()
	err := ctx.Err()
	if err == nil {
		err = s.handle(ctx, d.item)
	}
	if now := time.Now(); now.Sub(since) < timeout {
		s.progress.Store(&now)
	}
	switch abort, aborted := errors.AsType[abortError](err); {
	case aborted:
		s.fail(abort.error)
	case err == nil || s.open.Err() == nil: // what a lost stream held is put back anyway
		s.settle(d.item.Receipt, err == nil)
	}
}
