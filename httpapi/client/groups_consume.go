package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventjson"
)

// A handler's context ends a tenth of the ack timeout early, or this much if that is less, so that it has stopped before the next attempt.
const longestMargin = 250 * time.Millisecond

// The causes with which a handler's context ends. The item may then be with another instance.
var (
	ErrAckTimeout = errors.New("the group's ack timeout has run out")
	ErrStreamLost = errors.New("the connection to the agent was lost")
)

// ConsumeOptions qualifies Consume. The zero value handles the group's topics, one item at a time.
type ConsumeOptions struct {
	// Topics holds patterns, in which * stands for any text. The first consumer
	// must name them. Others name the same ones, or none.
	Topics []string
	// Concurrency is how many calls of the handler may run at once, each with another key.
	Concurrency int
	// Window is how many items may be unacknowledged, by default Concurrency. A larger one lets
	// a quick handler go on while acks are written. A slow one then keeps events from other instances.
	Window int
	// Notify may be nil.
	Notify Notify
}

// Handler handles an item of type api.Event or api.Gap. Nil acknowledges it, and
// an error puts it back. It must stop when ctx ends, or it runs beside the next attempt.
type Handler func(ctx context.Context, item api.Item) error

// Abort wraps an error of a handler that is no fault of the item. Consume then starts
// no more items, waits for those under way, and returns err. The item is not nacked.
func Abort(err error) error { return abortError{err} }

type abortError struct{ error }

// Consume joins a group, and passes this instance's share of its events to handle. It never
// runs two items of one key at once, and it waits for an agent that is away.
//
// The end of ctx does not reach the handler. Consume asks for no more items, handles and settles
// those that it holds, and returns the cause of ctx: no event is handled twice for it. Otherwise it
// returns an error passed to Abort, or the agent's refusal. No handler is running when it returns.
func (c *Client) Consume(ctx context.Context, group string, opts ConsumeOptions, handle Handler) error {
	if err := api.CheckGroup(group); err != nil {
		return err
	}
	opts.Concurrency = cmp.Or(opts.Concurrency, 1)
	opts.Window = cmp.Or(opts.Window, opts.Concurrency)
	if opts.Concurrency < 1 || opts.Window < opts.Concurrency || opts.Window > api.MaxWindow {
		return fmt.Errorf("cannot consume with a concurrency of %d and a window of %d: the first is from 1 to the second, which is at most %d", opts.Concurrency, opts.Window, api.MaxWindow)
	}
	m := &consumer{client: c, group: group, handle: handle, pool: pool{limit: opts.Concurrency, keys: map[string]*turn{}}}
	m.leaving, m.leave = context.WithCancelCause(ctx)
	defer m.leave(nil)
	m.failed, m.setFailed = context.WithCancelCause(context.WithoutCancel(ctx))
	defer m.setFailed(nil)

	var s *subscription
	query := url.Values{"topic": opts.Topics, "window": {strconv.Itoa(opts.Window)}}
	open := func() (io.ReadCloser, error) {
		if err := context.Cause(m.leaving); err != nil {
			return nil, err
		}
		s = &subscription{consumer: m}
		s.open, s.hangUp = context.WithCancelCause(context.WithoutCancel(ctx))
		body, err := c.openWatched(s.open, request{"GET", groupPath(group) + "/events", query, nil})
		if err != nil {
			s.hangUp(err)
			return nil, err
		}
		s.id = body.header.Get(api.ConsumerHeader)
		return body, nil
	}
	err := keepOpen(m.leaving, opts.Notify, open, func(body io.Reader) error { return s.read(body) })
	m.finish()
	return cmp.Or(context.Cause(m.failed), err)
}

// consumer is one call of Consume, over all its streams.
type consumer struct {
	client *Client
	group  string
	handle Handler
	pool   pool
	// settling counts the goroutines that send acks and nacks.
	settling sync.WaitGroup

	leaving, failed  context.Context
	leave, setFailed context.CancelCauseFunc
}

func (m *consumer) fail(err error) {
	m.pool.stop()
	m.setFailed(err)
	m.leave(err)
}

// finish waits for the handlers that are running, and for their acks.
func (m *consumer) finish() {
	m.pool.stop()
	m.pool.workers.Wait()
	m.settling.Wait()
}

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
		item, err := eventjson.Decode(value)
		if err != nil {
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
