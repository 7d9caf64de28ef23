//go:build linux

package shared

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/race"
)

// targetRate is how many events a second a group must acknowledge.
const targetRate = 10_000

func (b *bench) starters() []starter { return []starter{b.startSwimd, b.startNATS} }

// drain is a race to acknowledge all events: the clock starts after prepare, and before begin.
type drain struct {
	name           string
	keys           int
	events         int64
	target         race.Target
	prepare, begin func(*trial) error
}

func startInstances(t *trial) error { t.startInstances(); return nil }

func (b *bench) backlog(ctx context.Context) ([]race.Row, error) {
	return b.drain(ctx, drain{"a group acknowledges a backlog over 1,000 keys", keys, b.events, race.AtLeast(targetRate), (*trial).publishAll, startInstances})
}

func (b *bench) live(ctx context.Context) ([]race.Row, error) {
	return b.drain(ctx, drain{"a group acknowledges events over 1,000 keys as they are published", keys, b.events, race.AtLeast(targetRate), (*trial).awaitInstances, (*trial).publishAll})
}

func (b *bench) hot(ctx context.Context) ([]race.Row, error) {
	return b.drain(ctx, drain{"a group acknowledges a backlog of one key", 1, b.hotEvents, race.Target{}, (*trial).publishAll, startInstances})
}

// drain gives each side the machine to itself.
func (b *bench) drain(ctx context.Context, d drain) ([]race.Row, error) {
	var costs [2]cost
	var faults [2]float64
	for side, start := range b.starters() {
		if err := try(ctx, start, d.keys, d.events, func(t *trial) (err error) {
			if err := d.prepare(t); err != nil {
				return err
			}
			costs[side], err = charge(t.servers(), func() (int64, time.Duration, error) {
				start := time.Now()
				err := d.begin(t)
				if err == nil {
					err = t.finish()
				}
				return d.events, time.Since(start), err
			})
			repeats, early := t.faults()
			faults[side] = 100 * float64(repeats+early) / float64(d.events)
			return err
		}); err != nil {
			return nil, err
		}
	}
	return append(costRows(natsSide, d.name, costs[0], costs[1], d.target),
		versus(natsSide, d.name+": handled again, or out of order", race.Percent, faults[0], faults[1], race.AtMost(0))), nil
}

// delay times each event from when it was due until its handler, at a low rate and at the target.
func (b *bench) delay(ctx context.Context) (rows []race.Row, _ error) {
	for _, steady := range []struct{ rate, keys int }{{100, 10}, {targetRate, keys}} {
		var delays [2][]time.Duration
		for side, start := range b.starters() {
			period := time.Second / time.Duration(steady.rate)
			if err := try(ctx, start, steady.keys, int64(b.paced/period), func(t *trial) (err error) {
				delays[side], err = t.keepPace(period)
				return err
			}); err != nil {
				return rows, err
			}
		}
		for _, percentile := range []int{50, 99} {
			name := fmt.Sprintf("publish to handler at %s: %dth percentile", race.PerSecond.Format(float64(steady.rate)), percentile)
			at := len(delays[0]) * percentile / 100
			rows = append(rows, versus(natsSide, name, race.Seconds, delays[0][at].Seconds(), delays[1][at].Seconds(), race.Target{}))
		}
	}
	return rows, nil
}

// keepPace returns the delays in order of size.
func (t *trial) keepPace(period time.Duration) ([]time.Duration, error) {
	if err := t.awaitInstances(); err != nil {
		return nil, err
	}
	pace := load.Pace{Start: time.Now(), Period: period}
	err := pace.Publish(t.ctx, t.events, func(first int64, count int) error { return t.publish(t.ctx, first, count) })
	if err == nil {
		err = t.finish()
	}
	if err != nil {
		return nil, err
	}
	return slices.Sorted(slices.Values(t.delays(pace))), nil
}
