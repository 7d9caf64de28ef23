//go:build linux

package discovery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/swimd/swimd/internal/wait"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

// changeCost is what one change to an instance costs.
type changeCost struct {
	authorCPU float64 // seconds
	otherCPU  float64 // seconds, for the median other member
	bytes     float64 // sent by the mean member
}

// change alters one instance while it is the only one in the cluster, and again
// once every member has as many as it may.
func (b *bench) change() ([]race.Row, error) {
	f, err := b.startFleet(race.Pick(b.Env, 50, 4))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	small, err := b.costOfChange(f)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	cpu, bytes, err := spending(f, func() error { return b.fill(f) })
	if err != nil {
		return nil, err
	}
	b.Log.Printf("filling the catalog took %v, %v of CPU on the median agent, and %.0f KiB sent by the mean one",
		time.Since(start).Round(time.Second), measure.Median(cpu).Round(time.Millisecond), bytes/1024)
	large, err := b.costOfChange(f)
	if err != nil {
		return nil, err
	}
	row := func(name string, unit race.Unit, large, small, share float64) race.Row {
		return race.Row{Name: name, Unit: unit, Values: versus(large, smallSide, small), Against: smallSide, RatioSuffix: ofSmall, Target: race.Share(share)}
	}
	return []race.Row{
		row(fmt.Sprintf("one instance changes, on a member with %d, in a catalog of %d: bytes sent by a member", memberLimit, len(f.Agents)*memberLimit),
			race.Bytes, large.bytes, small.bytes, 1.25),
		row("the same: CPU of its own agent", race.Seconds, large.authorCPU, small.authorCPU, 2),
		row("the same: CPU of another agent", race.Seconds, large.otherCPU, small.otherCPU, 2),
	}, nil
}

// fill registers the author's instances through the API, so that it must keep them all on disk.
func (b *bench) fill(f *fleet.Fleet) error {
	for _, in := range instances(1, memberLimit-1) {
		if _, err := f.Agents[0].Register(b.ctx, in.ID, api.Registration{Port: in.Port}); err != nil {
			return err
		}
	}
	for _, a := range f.Agents[1:] {
		if err := a.Serve(instances(0, memberLimit)); err != nil {
			return err
		}
	}
	return f.AwaitInstances(b.ctx, len(f.Agents)*memberLimit)
}

func (b *bench) costOfChange(f *fleet.Fleet) (changeCost, error) {
	// What went before is still being piggybacked for a while.
	if err := wait.For(b.ctx, race.Pick(b.Env, 5*time.Second, time.Second)); err != nil {
		return changeCost{}, err
	}
	changes := race.Pick(b.Env, 3*changeRate, changeRate/2)
	cpu, bytes, err := spending(f, func() error { return b.changePort(f, changes) })
	if err != nil {
		return changeCost{}, err
	}
	n := float64(changes)
	return changeCost{cpu[0].Seconds() / n, measure.Median(cpu[1:]).Seconds() / n, bytes / n}, nil
}

// spending returns each agent's CPU time, and the bytes sent by the mean agent, while act runs.
func spending(f *fleet.Fleet, act func() error) (cpu []time.Duration, bytes float64, err error) {
	var processes []*testbed.Process
	for _, a := range f.Agents {
		processes = append(processes, a.Process)
	}
	before, err1 := f.BytesSent()
	cpu, err2 := cpuDuring(processes, act)
	after, err3 := f.BytesSent()
	return cpu, float64(after-before) / float64(len(f.Agents)), errors.Join(err1, err2, err3)
}

// changePort moves the first agent's first instance n times, and waits until all know of the last.
func (b *bench) changePort(f *fleet.Fleet, n int) error {
	const firstPort = 10000
	start := time.Now()
	for i := range n {
		if err := pace(b.ctx, start, i); err != nil {
			return err
		}
		if _, err := f.Agents[0].Register(b.ctx, serviceName(0), api.Registration{Port: firstPort + i}); err != nil {
			return err
		}
	}
	return f.AwaitAll(b.ctx, func(a *fleet.Agent) error {
		known, err := a.Instances(b.ctx, serviceName(0), client.InstanceFilter{})
		if err == nil && (len(known) == 0 || int(known[0].Port) != firstPort+n-1) {
			return errors.New("it has not seen the last change")
		}
		return err
	})
}

// pace waits until the i'th change is due.
func pace(ctx context.Context, start time.Time, i int) error {
	return wait.For(ctx, time.Until(start.Add(time.Duration(i)*time.Second/changeRate)))
}
