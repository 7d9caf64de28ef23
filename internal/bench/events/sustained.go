//go:build linux

package events

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

const (
	replicas = 3
	// lastNumber marks the event that ends a load.
	lastNumber = 1e15
)

// pipeline is a program's three servers, with a publisher on the first and a subscriber on each.
type pipeline struct {
	// publish sends events with consecutive numbers. It may return before they are acknowledged.
	publish     func(first int64, count int) error
	subscribers []func() (int64, error)
}

// sustained gives each program the machine to itself.
func (b *bench) sustained(ctx context.Context) ([]race.Row, error) {
	row := race.Row{
		Name: "sustained and loss-free, 3 servers, each with a subscriber", Unit: race.PerSecond,
		Values: []float64{race.None, race.None, race.None}, Against: natsSide, Target: race.AtLeast(50_000),
	}
	var err error
	if row.Values[swimdSide], err = b.sustainSwimd(ctx); err != nil {
		return nil, err
	}
	row.Values[natsSide], err = b.sustainNATS(ctx)
	return []race.Row{row}, err
}

func (b *bench) sustainSwimd(ctx context.Context) (float64, error) {
	b.Log.Print("sustained load on swimd")
	ctx, cancel := context.WithTimeout(ctx, b.load+time.Minute)
	defer cancel()
	f, err := fleet.Start(ctx, b.swimd, filepath.Join(b.Dir, "sustained"), replicas)
	if err != nil {
		return race.None, err
	}
	defer f.Close()
	publisher := load.NewRawClient(f.Agents[0].Agent)
	// JetStream, too, acknowledges once two servers of three have an event.
	p := pipeline{publish: func(first int64, count int) error { return publisher.Publish(ctx, first, count, 2) }}
	for _, a := range f.Agents {
		next, err := load.NewRawClient(a.Agent).Subscribe(ctx, "", 64<<10)
		if err != nil {
			return race.None, err
		}
		p.subscribers = append(p.subscribers, next)
	}
	return p.rate(b.load, cancel)
}

// rate publishes flat out for a time. It divides the events by the time until every subscriber has read all of them, in order.
func (p pipeline) rate(duration time.Duration, abort func()) (float64, error) {
	var group errgroup.Group
	run := func(work func() error) {
		group.Go(func() (err error) {
			if err = work(); err != nil {
				time.AfterFunc(time.Second, abort) // after its own error has been taken
			}
			return err
		})
	}
	read := make([]int64, len(p.subscribers))
	for i, next := range p.subscribers {
		run(func() error {
			for ; ; read[i]++ {
				if number, err := next(); err != nil || number == lastNumber {
					return err
				} else if number != read[i] {
					return fmt.Errorf("event %d came in place of %d", number, read[i])
				}
			}
		})
	}
	var published int64
	start := time.Now()
	run(func() error {
		for ; time.Since(start) < duration; published += load.InFlight {
			if err := p.publish(published, load.InFlight); err != nil {
				return err
			}
		}
		return p.publish(lastNumber, 1)
	})
	if err := group.Wait(); err != nil {
		return race.None, err
	}
	for _, count := range read {
		if count != published {
			return race.None, fmt.Errorf("a subscriber read %d of %d events", count, published)
		}
	}
	return float64(published) / time.Since(start).Seconds(), nil
}
