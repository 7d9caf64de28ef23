//go:build linux

package events

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
)

// crowdPeriod is the time between the events that a crowd reads.
const crowdPeriod = 10 * time.Millisecond

// alone makes a scenario of what is done to an agent with no peers.
func (b *bench) alone(title string, run func(context.Context, *testbed.Agent) ([]race.Row, error)) race.Part {
	return race.PartOf(func(ctx context.Context) ([]race.Row, error) {
		network, err := testbed.New(1)
		if err != nil {
			return nil, err
		}
		defer network.Close()
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		a, err := network.Hosts[0].StartAgent(ctx, testbed.AgentSpec{
			Command: []string{b.swimd}, Name: name(0), Dir: filepath.Join(b.Dir, title), Flags: []string{"--event-retention-size", fmt.Sprint(b.logBytes)},
		})
		if err != nil {
			return nil, err
		}
		return run(ctx, a)
	}, title)
}

// crowd times each delivery from when its event was due, so that a stalled publisher hides nothing.
func (b *bench) crowd(ctx context.Context, a *testbed.Agent) ([]race.Row, error) {
	events, agent := int64(b.load/crowdPeriod), load.NewRawClient(a)
	group, ctx := errgroup.WithContext(ctx)
	arrivals := make([][]time.Time, b.subscribers)
	for i := range arrivals {
		next, err := agent.Subscribe(ctx, "", 4<<10)
		if err != nil {
			return nil, err
		}
		arrivals[i] = make([]time.Time, 0, events)
		group.Go(func() error {
			return readInOrder(func() (int64, error) {
				defer func() { arrivals[i] = append(arrivals[i], time.Now()) }()
				return next()
			}, 0, events)
		})
	}
	before, err := measure.CPUTime(a.Process.Pid)
	pace := load.Pace{Start: time.Now(), Period: crowdPeriod}
	group.Go(func() error {
		return pace.Publish(ctx, events, func(first int64, count int) error { return agent.Publish(ctx, first, count, 1) })
	})
	if err := cmp.Or(err, group.Wait()); err != nil {
		return nil, err
	}
	after, err := measure.CPUTime(a.Process.Pid)
	var delays []time.Duration
	for _, times := range arrivals {
		for event, at := range times {
			delays = append(delays, at.Sub(pace.Due(int64(event))))
		}
	}
	slices.Sort(delays)
	name := fmt.Sprintf("%d subscribers, %d events a second", b.subscribers, time.Second/crowdPeriod)
	return []race.Row{
		{Name: name + ": 99th percentile of delay", Unit: race.Seconds, Values: []float64{delays[len(delays)*99/100].Seconds()}, Target: race.AtMost(0.05)},
		{Name: name + ": the agent's CPU for a delivery", Unit: race.Seconds, Values: []float64{(after - before).Seconds() / float64(len(delays))}},
	}, err
}

// resume fills the log past its limit, kills the agent, and reads all that the next run has kept.
func (b *bench) resume(ctx context.Context, a *testbed.Agent) ([]race.Row, error) {
	var published int64
	for filler := load.NewRawClient(a); published*load.PayloadSize < int64(b.logBytes); published += load.InFlight {
		if err := filler.Publish(ctx, published, load.InFlight, 1); err != nil {
			return nil, err
		}
	}
	a.Process.Kill()
	start := time.Now()
	a, err := a.Host.StartAgent(ctx, a.AgentSpec)
	if err != nil {
		return nil, err
	}
	restart, start := time.Since(start), time.Now()
	next, err := load.NewRawClient(a).Subscribe(ctx, api.Oldest, 64<<10)
	if err != nil {
		return nil, err
	}
	oldest, err := next()
	var peak int64
	for from := oldest + 1; from < published && err == nil; from += load.InFlight * 10 {
		var memory int64
		if err = readInOrder(next, from, min(from+load.InFlight*10, published)); err == nil {
			memory, err = measure.AnonymousMemory(a.Process.Pid)
		}
		peak = max(peak, memory)
	}
	if err != nil {
		return nil, err
	}
	name := "reading a full log of " + race.Bytes.Format(float64(b.logBytes))
	return []race.Row{
		{Name: name + ": the agent's peak anonymous memory", Unit: race.Bytes, Values: []float64{float64(peak)}, Target: race.AtMost(32 << 20)},
		{Name: name + ": events", Unit: race.PerSecond, Values: []float64{float64(published-oldest) / time.Since(start).Seconds()}},
		{Name: "starting on that log after a SIGKILL", Unit: race.Seconds, Values: []float64{restart.Seconds()}},
	}, nil
}

// readInOrder reads the events numbered from first to before end, and fails at any other.
func readInOrder(next func() (int64, error), first, end int64) error {
	for want := first; want < end; want++ {
		if got, err := next(); err != nil {
			return fmt.Errorf("reading event %d: %w", want, err)
		} else if got != want {
			return fmt.Errorf("event %d came in place of %d", got, want)
		}
	}
	return nil
}
