//go:build linux

package events

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/swimd/swimd/internal/wait"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
)

// crowdPeriod is the time between the events that a crowd reads.
const crowdPeriod = 10 * time.Millisecond

// alone makes a scenario of what is done to an agent with no peers.
func (b *bench) alone(title string, run func(context.Context, *testbed.Agent) ([]race.Row, error)) scenario {
	return func(ctx context.Context) ([]race.Row, error) {
		b.Log.Print(title)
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
	}
}

// crowd times each delivery from when its event was due, so that a stalled publisher hides nothing.
func (b *bench) crowd(ctx context.Context, a *testbed.Agent) ([]race.Row, error) {
	events, agent := int64(b.load/crowdPeriod), newRawClient(a)
	group, ctx := errgroup.WithContext(ctx)
	arrivals := make([][]time.Time, b.subscribers)
	for i := range arrivals {
		next, err := agent.subscribe(ctx, "", 4<<10)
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
	start := time.Now()
	due := func(event int) time.Time { return start.Add(time.Duration(event) * crowdPeriod) }
	group.Go(func() (err error) {
		// Events that fall due during a publish go together in the next, so that the rate holds.
		for sent := int64(0); sent < events && err == nil; {
			err = wait.For(ctx, time.Until(due(int(sent))))
			count := min(int64(time.Since(start)/crowdPeriod)+1, events) - sent
			err, sent = cmp.Or(err, agent.publish(ctx, sent, int(count), 1)), sent+count
		}
		return err
	})
	if err := cmp.Or(err, group.Wait()); err != nil {
		return nil, err
	}
	after, err := measure.CPUTime(a.Process.Pid)
	var delays []time.Duration
	for _, times := range arrivals {
		for event, at := range times {
			delays = append(delays, at.Sub(due(event)))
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
	for filler := newRawClient(a); published*payloadSize < int64(b.logBytes); published += inFlight {
		if err := filler.publish(ctx, published, inFlight, 1); err != nil {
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
	next, err := newRawClient(a).subscribe(ctx, api.Oldest, 64<<10)
	if err != nil {
		return nil, err
	}
	oldest, err := next()
	var peak int64
	for from := oldest + 1; from < published && err == nil; from += inFlight * 10 {
		var memory int64
		if err = readInOrder(next, from, min(from+inFlight*10, published)); err == nil {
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
