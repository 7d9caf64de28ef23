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

	"github.com/swimd/swimd/httpapi/api"
)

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
	cons := &consumer{client: c, group: group, handle: handle, pool: pool{limit: opts.Concurrency, keys: map[string]*turn{}}}
	cons.leaving, cons.leave = context.WithCancelCause(ctx)
	defer cons.leave(nil)
	cons.failed, cons.setFailed = context.WithCancelCause(context.WithoutCancel(ctx))
	defer cons.setFailed(nil)

	var s *subscription
	query := url.Values{"topic": opts.Topics, "window": {strconv.Itoa(opts.Window)}}
	open := func() (io.ReadCloser, error) {
		if err := context.Cause(cons.leaving); err != nil {
			return nil, err
		}
		s = &subscription{consumer: cons}
		s.open, s.hangUp = context.WithCancelCause(context.WithoutCancel(ctx))
		body, err := c.openWatched(s.open, request{"GET", groupPath(group) + "/events", query, nil})
		if err != nil {
			s.hangUp(err)
			return nil, err
		}
		s.id = body.header.Get(api.ConsumerHeader)
		return body, nil
	}
	err := keepOpen(cons.leaving, opts.Notify, open, func(body io.Reader) error { return s.read(body) })
	cons.finish()
	return cmp.Or(context.Cause(cons.failed), err)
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

func (cons *consumer) fail(err error) {
	cons.pool.stop()
	cons.setFailed(err)
	cons.leave(err)
}

// finish waits for the handlers that are running, and for their acks.
func (cons *consumer) finish() {
	cons.pool.stop()
	cons.pool.workers.Wait()
	cons.settling.Wait()
}
