//go:build linux

package discovery

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

// held kills a service that runs under `swimd run`, on a different member each time.
func (b *bench) held() ([]race.Row, error) {
	f, err := b.startFleet(race.Pick(b.Env, 32, 4))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var resolvers []*resolver
	for _, a := range f.Agents {
		r, err := newResolver(a, agentDNSPort)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		resolvers = append(resolvers, r)
	}
	var times []float64
	for _, a := range f.Agents[:race.Pick(b.Env, 21, 2)] {
		took, err := b.killHeld(a, resolvers)
		if err != nil {
			return nil, err
		}
		times = append(times, took.Seconds())
	}
	return []race.Row{
		{Name: fmt.Sprintf("a held service is killed, until it has left DNS on all of %d agents: median of %d", len(f.Agents), len(times)),
			Unit: race.Seconds, Values: []float64{measure.Median(times)}, Target: race.AtMost(0.050)},
		{Name: "the same: worst trial", Unit: race.Seconds, Values: []float64{slices.Max(times)}},
	}, nil
}

func (b *bench) killHeld(a *fleet.Agent, resolvers []*resolver) (time.Duration, error) {
	run := exec.Command(b.swimd, "run", "--socket", a.Socket(), "--service", serviceName(0), "--port", "8080",
		"--", b.bare, "http", ":8080", os.DevNull)
	output, err := run.StdoutPipe()
	if err != nil {
		return 0, err
	}
	wrapper, err := a.Host.Start(run)
	if err != nil {
		return 0, err
	}
	defer wrapper.Kill()
	var pid int
	if _, err := fmt.Fscan(output, &pid); err != nil {
		return 0, fmt.Errorf("read the process id of the service under swimd run: %w", err)
	}
	service, err := os.FindProcess(pid)
	if err != nil {
		return 0, err
	}
	defer func() { _ = service.Kill() }() // in case the trial ends early
	if err := b.awaitRecords(resolvers, 1); err != nil {
		return 0, err
	}
	if err := measure.Sleep(b.ctx, 200*time.Millisecond); err != nil { // the registration's gossip dies down
		return 0, err
	}
	start := time.Now()
	if err := service.Kill(); err != nil {
		return 0, err
	}
	err = b.awaitRecords(resolvers, 0)
	return time.Since(start), err
}

// awaitRecords returns once every agent has answered with n records. It asks one
// agent at a time, which disturbs them least and can only overstate the wait.
func (b *bench) awaitRecords(resolvers []*resolver, n int) error {
	deadline := time.Now().Add(time.Minute)
	for len(resolvers) > 0 {
		_, reply, err := resolvers[0].srv(0)
		switch {
		case err != nil:
			return err
		case len(reply.Answer) == n:
			resolvers = resolvers[1:]
		case time.Now().After(deadline):
			return fmt.Errorf("after a minute an agent has %d records, not %d", len(reply.Answer), n)
		default:
			if err := measure.Sleep(b.ctx, 500*time.Microsecond); err != nil {
				return err
			}
		}
	}
	return nil
}
