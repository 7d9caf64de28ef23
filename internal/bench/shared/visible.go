//go:build linux

package shared

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed/fleet"
	"github.com/swimd/swimd/internal/wait"
)

const (
	// settling lets the gossip about the starts die down.
	settling = 3 * time.Second
	// noise is how much longer than an event a write may take, and count as being as fast.
	noise = 1.2
)

// visible times writes and events in turn, each from a random member until every agent's stream has shown it.
func (b *bench) visible(ctx context.Context) ([]race.Row, error) {
	f, err := b.startFleet(ctx, b.members)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	tally := load.Tally{Members: b.members}
	for i, a := range f.Agents {
		for _, kind := range []string{"event", "kv"} {
			// It ends with ctx. Any earlier end shows as a delivery that never comes.
			go a.Follow(ctx, client.FeedFilter{Kinds: []string{kind}}, func(line api.Line) error { //nolint:errcheck
				if line.Type == api.Event || line.Type == api.ValueSet {
					tally.Saw(i, int(load.NumberOf(append(line.Bytes(), line.ValueBytes()...))))
				}
				return nil
			}, nil)
		}
	}
	if err := wait.For(ctx, race.Pick(b.Env, settling, time.Second)); err != nil {
		return nil, err
	}
	var seconds [2][]float64
	for trial := range 2 * b.singles {
		from, payload, start := f.Agents[rand.N(b.members)], load.AppendPayload(nil, int64(tally.Begin(1))), time.Now()
		if trial%2 == 0 {
			_, err = from.Publish(ctx, load.Topic, payload, client.PublishOptions{})
		} else {
			_, err = from.PutValue(ctx, "setting", payload, client.Condition{})
		}
		if err != nil {
			return nil, err
		}
		outcome := tally.Await(ctx, start, time.Minute)
		if outcome.Missing > 0 {
			return nil, fmt.Errorf("%d agents never showed trial %d", outcome.Missing, trial)
		}
		seconds[trial%2] = append(seconds[trial%2], outcome.LastDelivery)
		if err := wait.For(ctx, 100*time.Millisecond+rand.N(100*time.Millisecond)); err != nil {
			return nil, err
		}
	}
	event, write := measure.Median(seconds[0]), measure.Median(seconds[1])
	return []race.Row{
		{Name: fmt.Sprintf("an event reaches %d agents", b.members), Unit: race.Seconds, Values: []float64{event}},
		{Name: "a write is visible on the same agents", Unit: race.Seconds, Values: []float64{write}, Target: race.AtMost(event * noise)},
	}, nil
}

func (b *bench) startFleet(ctx context.Context, members int) (*fleet.Fleet, error) {
	dir, err := b.newDir()
	if err != nil {
		return nil, err
	}
	return fleet.Start(ctx, b.swimd, dir, members)
}
