//go:build linux

package shared

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/wait"
)

const (
	// victim is the server whose instance can be made to hang. The publisher is on another.
	victim = replicas - 1
	// sharing lets instances that have just attached share out the keys.
	sharing = 300 * time.Millisecond
)

// trial is one group on servers of its own, and the record of what it handles.
type trial struct {
	broker
	*ledger
	events int64
	// ctx ends with the trial, or with the error of an instance.
	ctx  context.Context
	fail context.CancelCauseFunc

	// Once hanging is set the victim's instance handles nothing more, and signals stuck at its next event.
	// It then holds what it has until dead is closed, and hangs up.
	hanging     atomic.Bool
	stuck, dead chan struct{}
}

// try runs a trial with this many events, a multiple of the keys, and fails if swimd has put a key out of order.
func try(ctx context.Context, start starter, keys int, events int64, run func(*trial) error) (err error) {
	t := &trial{ledger: newLedger(keys, events), events: events, stuck: make(chan struct{}, 1), dead: make(chan struct{})}
	t.ctx, t.fail = context.WithCancelCause(ctx)
	defer t.fail(nil)
	if t.broker, err = start(t.ctx, keys); err != nil {
		return err
	}
	defer t.Close()
	if err := run(t); err != nil {
		return fmt.Errorf("%T: %w", t.broker, err)
	}
	_, ours := t.broker.(swimdBroker)
	if repeats, early := t.faults(); ours && (early > 0 || repeats > 0 && !t.hanging.Load()) {
		return fmt.Errorf("of %d events swimd handled %d again, and %d out of their key's order", events, repeats, early)
	}
	return nil
}

// startInstances returns at once.
func (t *trial) startInstances() {
	for server := range replicas {
		go func() {
			hung := func() bool { return server == victim && t.hanging.Load() }
			err := t.consume(t.ctx, server, func(payload []byte) error {
				if hung() {
					return t.hang()
				}
				return t.handle(payload)
			})
			if !hung() {
				t.fail(fmt.Errorf("the instance on server %d ended: %w", server, err))
			}
		}()
	}
}

func (t *trial) hang() error {
	select {
	case t.stuck <- struct{}{}:
	default:
	}
	return cmp.Or(t.await(t.dead), errors.New("the instance died"))
}

// awaitInstances starts them, and returns once each has its share.
func (t *trial) awaitInstances() error {
	t.startInstances()
	if err := t.attached(t.ctx); err != nil {
		return err
	}
	return wait.For(t.ctx, sharing)
}

// publishAll publishes flat out, and returns once the events are acknowledged.
func (t *trial) publishAll() error {
	for first := int64(0); first < t.events; first += load.InFlight {
		if err := t.publish(t.ctx, first, int(min(load.InFlight, t.events-first))); err != nil {
			return err
		}
	}
	return t.flush()
}

func (t *trial) await(signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-t.ctx.Done():
		return context.Cause(t.ctx)
	}
}

// finish waits until every event is handled, and the first server knows of every ack.
func (t *trial) finish() error {
	if err := t.await(t.expectAll()); err != nil {
		return err
	}
	var unsettled error
	if err := wait.Until(t.ctx, func() bool { unsettled = t.settled(t.ctx); return unsettled == nil }); err != nil {
		return fmt.Errorf("%w: %w", err, unsettled)
	}
	return nil
}
