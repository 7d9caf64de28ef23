//go:build linux

package events

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/swimd/swimd/internal/wait"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
)

const (
	// settling lets the gossip about the starts die down.
	settling = 5 * time.Second
	// aftermath lets an event's last copies be sent, which are charged to it.
	aftermath = 4 * time.Second
	// partitionEvents are published during a partition, by the two sides in turn.
	partitionEvents = 10
)

// spread runs the scenarios against Serf. What takes milliseconds is done by one side at
// a time. The long waits overlap, for which Serf has a second cluster.
func (b *bench) spread(parent context.Context) (rows []race.Row, _ error) {
	serf := filepath.Join(b.Dir, "serf")
	if err := measure.Build(parent, testbed.SerfModule, testbed.SerfCommand, serf); err != nil {
		return nil, err
	}
	var ours, theirs, theirSecond cluster
	ctx, cancel := context.WithCancel(parent)
	defer func() { cancel(); ours.close(); theirs.close(); theirSecond.close() }()
	b.Log.Print("starting the agents")
	var group errgroup.Group
	group.Go(func() error { return ours.form(ctx, b.plan, b.startSwimd) })
	if b.Wants("one") || b.Wants("burst") {
		group.Go(func() error { return theirs.form(ctx, b.plan, serfStarter(serf)) })
	}
	if b.Wants("heal") {
		group.Go(func() error { return theirSecond.form(ctx, b.plan, serfStarter(serf)) })
	}
	err := group.Wait()
	if err = cmp.Or(err, wait.For(ctx, race.Pick(b.Env, settling, time.Second))); err == nil && b.Wants("one") {
		rows, err = b.one(ctx, &ours, &theirs)
	}
	var bursts, heals [2]load.Outcome
	if err == nil && b.Wants("burst") {
		var start time.Time
		if start, err = b.publishBurst(&ours); err == nil {
			bursts[swimdSide] = ours.tally.Await(ctx, start, b.patience)
			start, err = b.publishBurst(&theirs)
		}
		if err == nil {
			patience := time.Since(start) + b.patience
			group.Go(func() error { bursts[serfSide] = theirs.tally.Await(ctx, start, patience); return nil })
		}
	}
	if err != nil {
		return rows, err
	}
	b.Log.Print("waiting out Serf's burst and the partitions")
	if b.Wants("heal") {
		group.Go(func() (err error) { heals[swimdSide], err = b.heal(ctx, &ours); return err })
		group.Go(func() (err error) { heals[serfSide], err = b.heal(ctx, &theirSecond); return err })
	}
	if err = cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
		return rows, err
	}
	if b.Wants("burst") {
		rows = append(rows, b.burstRows(bursts)...)
	}
	if b.Wants("heal") {
		rows = append(rows, b.healRow(heals))
	}
	return rows, nil
}

// one times single events, and charges them with all that was sent above the idle rate.
func (b *bench) one(ctx context.Context, sides ...*cluster) ([]race.Row, error) {
	b.Log.Print("single events")
	idle, idleSeconds, err := traffic(sides, func() error { return wait.For(ctx, b.idle) })
	if err != nil {
		return nil, err
	}
	var times [2][]float64
	busy, busySeconds, err := traffic(sides, func() error {
		for range b.singles {
			for side, c := range sides {
				event, start := c.tally.Begin(1), time.Now()
				if err := c.members[rand.N(b.members)].publish(event); err != nil {
					return err
				}
				times[side] = append(times[side], c.tally.Await(ctx, start, aftermath).UntilAll())
				if err := wait.For(ctx, 400*time.Millisecond+rand.N(200*time.Millisecond)); err != nil {
					return err
				}
			}
		}
		return wait.For(ctx, aftermath)
	})
	if err != nil {
		return nil, err
	}
	b.Log.Printf("seconds for each event: %.4f", times)
	took := race.Row{Name: fmt.Sprintf("one event reaches %d agents", b.members), Unit: race.Seconds, Target: race.Times(15), Headline: "An event reaches everyone"}
	cost := race.Row{Name: "one event: bytes sent by a member", Unit: race.Bytes, Target: race.Share(0.5)}
	for side := range sides {
		took.Values = append(took.Values, measure.Median(times[side]))
		cost.Values = append(cost.Values, (busy[side]-idle[side]/idleSeconds*busySeconds)/float64(b.singles))
	}
	return []race.Row{took, cost}, nil
}

// traffic returns the bytes that a member of each side sent during some work, and how long that took.
func traffic(sides []*cluster, work func() error) (bytes []float64, seconds float64, _ error) {
	bytes = make([]float64, len(sides))
	count := func() error {
		for side, c := range sides {
			sent, err := c.bytesSent()
			if bytes[side] = sent - bytes[side]; err != nil {
				return err
			}
		}
		return nil
	}
	start := time.Now()
	err := cmp.Or(count(), work(), count())
	return bytes, time.Since(start).Seconds(), err
}

// publishBurst publishes from one member, each event as soon as the one before is accepted. It returns when it began.
func (b *bench) publishBurst(c *cluster) (time.Time, error) {
	first, from, start := c.tally.Begin(b.burst), c.members[rand.N(b.members)], time.Now()
	for i := range b.burst {
		if err := from.publish(first + i); err != nil {
			return start, err
		}
	}
	b.Log.Printf("a burst was accepted in %v", time.Since(start))
	return start, nil
}

func (b *bench) burstRows(sides [2]load.Outcome) []race.Row {
	burst := fmt.Sprintf("%d events one after another", b.burst)
	last := race.Row{Name: burst + ": the last delivery", Unit: race.Seconds, Target: race.Times(10), Headline: "A burst's last delivery"}
	missing := race.Row{Name: fmt.Sprintf("%s: not delivered in %.0f s", burst, b.patience.Seconds()), Unit: race.Percent, Target: race.AtMost(0)}
	disordered := race.Row{Name: burst + ": deliveries out of order", Unit: race.Percent, Target: race.AtMost(0)}
	for _, o := range sides {
		last.Values = append(last.Values, o.LastDelivery)
		missing.Values = append(missing.Values, 100*float64(o.Missing)/float64(o.Expected))
		disordered.Values = append(disordered.Values, 100*float64(o.Disordered)/float64(o.Expected-o.Missing))
	}
	return []race.Row{last, missing, disordered}
}

// heal splits the cluster in halves that both publish, and starts the clock as it heals.
func (b *bench) heal(ctx context.Context, c *cluster) (load.Outcome, error) {
	half := b.members / 2
	first := c.tally.Begin(partitionEvents)
	began, err := c.network.Apply(testbed.Partition(c.network.Hosts[:half], c.network.Hosts[half:]))
	for i := 0; i < partitionEvents && err == nil; i++ {
		// The last is early enough for gossip to have finished with it.
		err = cmp.Or(wait.For(ctx, b.partition*2/3/partitionEvents), c.members[i%2*half+rand.N(half)].publish(first+i))
	}
	if err = cmp.Or(err, wait.For(ctx, time.Until(began.Add(b.partition)))); err != nil {
		return load.Outcome{}, err
	}
	healed, err := c.network.Apply()
	return c.tally.Await(ctx, healed, b.patience), err
}

func (b *bench) healRow(sides [2]load.Outcome) race.Row {
	row := race.Row{
		Name: fmt.Sprintf("a %.0f s partition heals, until all have the other side's events", b.partition.Seconds()),
		Unit: race.Seconds, Target: race.Times(10), Headline: "Events cross a healed partition",
	}
	for _, o := range sides {
		row.Values, row.GaveUp = append(row.Values, o.UntilAll()), append(row.GaveUp, o.Missing > 0)
	}
	return row
}
