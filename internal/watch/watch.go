// Package watch owns running a handler after changes in an agent's feed: in
// order, one run at a time, with a burst gathered into one run. What the
// cluster says reaches the handler only as its input.
package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/chans"
)

const (
	// backlog bounds the items that wait for a slow handler. Past it the feed waits, and resumes by its cursor.
	backlog = 256
	// maxBatch is the input, in bytes, at which a run starts without waiting for more.
	maxBatch     = 8 << 20
	firstRetry   = time.Second
	longestRetry = 30 * time.Second
)

// Feed is what a watch needs of the agent's client.
type Feed interface {
	Follow(ctx context.Context, f client.FeedFilter, handle func(api.Line) error, notify client.Notify) error
}

// Handler is one run, with its input.
type Handler func(ctx context.Context, input []byte) error

// Watch says what to follow and what to run.
type Watch struct {
	Agent  Feed
	Filter client.FeedFilter
	// List gives the handler the present state in place of the items.
	List bool
	// Debounce runs from the first change, so that a steady stream of them cannot put a run off.
	Debounce time.Duration
	Handler  Handler
	Warn     func(format string, args ...any)
}

// Run returns the cause of ctx, or the agent's refusal. It waits for a run under way.
func (w Watch) Run(ctx context.Context, notify client.Notify) error {
	if w.List {
		return w.runLists(ctx, notify)
	}
	group, ctx := errgroup.WithContext(ctx)
	lines := make(chan api.Line, backlog)
	group.Go(func() error {
		return w.Agent.Follow(ctx, w.Filter, func(line api.Line) error {
			select {
			case lines <- line:
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}, notify)
	})
	group.Go(func() error { return w.handleItems(ctx, lines) })
	return group.Wait()
}

// runLists keeps the state up while the handler runs, so a slow one still gets the present.
func (w Watch) runLists(ctx context.Context, notify client.Notify) error {
	group, ctx := errgroup.WithContext(ctx)
	present, changed := new(state), make(chan struct{}, 1)
	group.Go(func() error {
		return w.Agent.Follow(ctx, w.Filter, func(line api.Line) error {
			present.apply(line.Item)
			chans.Signal(changed)
			return nil
		}, notify)
	})
	group.Go(func() error { return w.handleLists(ctx, present, changed) })
	return group.Wait()
}

// handleItems does not repeat a failed run: the items that follow would wait behind it for ever.
func (w Watch) handleItems(ctx context.Context, lines <-chan api.Line) error {
	for {
		var batch bytes.Buffer
		err := gather(ctx, w.Debounce, lines, nil, func(line api.Line) (full bool) {
			_ = json.NewEncoder(&batch).Encode(line) // it has just been read from JSON
			return batch.Len() >= maxBatch
		})
		if err != nil {
			return err
		}
		if err := w.Handler(ctx, batch.Bytes()); err != nil && ctx.Err() == nil {
			w.Warn("the command failed (%v), and will not get those items again", err)
		}
	}
}

// handleLists repeats a failed run, and skips one whose input was the last to succeed.
func (w Watch) handleLists(ctx context.Context, present *state, changed <-chan struct{}) error {
	var handled []byte
	var retry <-chan time.Time
	for pause := firstRetry; ; {
		if err := gather(ctx, w.Debounce, changed, retry, func(struct{}) bool { return false }); err != nil {
			return err
		}
		list := present.list()
		if bytes.Equal(list, handled) {
			continue
		}
		if err := w.Handler(ctx, list); err != nil && ctx.Err() == nil {
			w.Warn("the command failed (%v), and runs again in %v", err, pause)
			handled, retry, pause = nil, time.After(pause), min(2*pause, longestRetry)
		} else {
			handled, retry, pause = list, nil, firstRetry
		}
	}
}

// gather waits for a change, and gives it to take with all that follow within
// the debounce. It returns early on retry, or when take can hold no more.
func gather[T any](ctx context.Context, debounce time.Duration, changes <-chan T, retry <-chan time.Time, take func(T) (full bool)) error {
	var enough <-chan time.Time
	for {
		select {
		case change := <-changes:
			if take(change) {
				return nil
			}
			if enough == nil {
				enough = time.After(debounce)
			}
		case <-enough:
			return nil
		case <-retry:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
