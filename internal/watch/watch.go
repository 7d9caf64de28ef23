// Package watch owns running a handler after changes in an agent's feed: in
// order, one run at a time, with a burst gathered into one run. What the
// cluster says reaches the handler only as its input.
package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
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
	group.Go(func() error {
		if w.List {
			return w.handleLists(ctx, lines)
		}
		return w.handleItems(ctx, lines)
	})
	return group.Wait()
}

// handleItems does not repeat a failed run: the items that follow would wait behind it for ever.
func (w Watch) handleItems(ctx context.Context, lines <-chan api.Line) error {
	for {
		batch, err := w.gather(ctx, lines, nil)
		if err != nil {
			return err
		}
		if err := w.Handler(ctx, batch); err != nil && ctx.Err() == nil {
			w.Warn("the command failed (%v), and will not get those items again", err)
		}
	}
}

// handleLists repeats a failed run, and skips one whose input was the last to succeed.
func (w Watch) handleLists(ctx context.Context, lines <-chan api.Line) error {
	var handled []byte
	var retry <-chan time.Time
	for pause := firstRetry; ; {
		if _, err := w.gather(ctx, lines, retry); err != nil {
			return err
		}
		list, err := w.list(ctx)
		if err != nil {
			return err
		}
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

// gather waits for a change, and returns it with all that follow within the debounce. It returns early on retry.
func (w Watch) gather(ctx context.Context, lines <-chan api.Line, retry <-chan time.Time) ([]byte, error) {
	var batch bytes.Buffer
	var enough <-chan time.Time
	for batch.Len() < maxBatch {
		select {
		case line := <-lines:
			if err := json.NewEncoder(&batch).Encode(line); err != nil {
				return nil, err
			}
			if enough == nil {
				enough = time.After(w.Debounce)
			}
		case <-enough:
			return batch.Bytes(), nil
		case <-retry:
			return nil, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return batch.Bytes(), nil
}

// list returns the state in a fresh snapshot, without the stamps that differ from one to the next.
func (w Watch) list(ctx context.Context) (list []byte, err error) {
	taken := errors.New("snapshot taken")
	var state struct {
		Members   []*api.Member   `json:"members,omitzero"`
		Instances []*api.Instance `json:"instances,omitzero"`
	}
	err = w.Agent.Follow(ctx, w.Filter, func(line api.Line) error {
		state.Members, state.Instances = line.Members, line.Instances
		return taken
	}, nil)
	if !errors.Is(err, taken) {
		return nil, err
	}
	list, err = json.Marshal(state)
	return append(list, '\n'), err
}
