//go:build linux

package discovery

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/swimd/swimd/internal/wait"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/e2e/container"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

// WithdrawSuite is the race to take a killed service out of every agent's DNS.
func WithdrawSuite() race.Suite {
	table := race.Table{Title: "A killed service leaves DNS", Sides: []string{"swimd"}}
	return newSuite("withdraw", "a killed service leaves DNS; needs root, ip, nft, debootstrap and systemd-nspawn",
		[]scenario{{"held", (*bench).held}, {"unit", (*bench).unit}},
		func(*bench) race.Table { return table })
}

// launcher starts the service for one trial, and returns what sends it SIGKILL.
// Whatever else it starts ends with ctx.
type launcher func(ctx context.Context, f *fleet.Fleet, trial int) (kill func() error, err error)

// held kills a service that runs under `swimd run`, on a different member each time.
func (b *bench) held() ([]race.Row, error) {
	return b.timeWithdrawals("held", nil, func(ctx context.Context, f *fleet.Fleet, trial int) (func() error, error) {
		a := f.Agents[trial]
		run := exec.Command(b.swimd, "run", "--socket", a.Socket(), "--service", serviceName(0), "--port", "8080",
			"--", b.bare, "http", ":8080", os.DevNull)
		output, err := run.StdoutPipe()
		if err != nil {
			return nil, err
		}
		if _, err := a.Host.Start(run); err != nil {
			return nil, err
		}
		var pid int
		if _, err := fmt.Fscan(output, &pid); err != nil {
			return nil, fmt.Errorf("read the process id of the service under swimd run: %w", err)
		}
		service, err := os.FindProcess(pid)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = service.Kill() }) // in case the trial ends early
		return service.Kill, nil
	})
}

// unit kills a service of a real systemd, which the first agent follows over D-Bus.
func (b *bench) unit() (_ []race.Row, err error) {
	machine, err := container.Boot(b.ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	return b.timeWithdrawals("unit-checked", []string{"env", machine.BusVariable()}, func(ctx context.Context, f *fleet.Fleet, trial int) (func() error, error) {
		unit := fmt.Sprintf("trial-%d.service", trial) // one unit would run into systemd's limit on starts
		if _, err := machine.Run("systemd-run --unit " + unit + " sleep infinity"); err != nil {
			return nil, err
		}
		_, err := f.Agents[0].Register(ctx, serviceName(0), api.Registration{Port: 8080, Check: &api.Check{Unit: unit}})
		return func() error { return machine.Kill(unit) }, err
	})
}

// timeWithdrawals runs the trials on a fleet whose first agent runs under wrapper.
func (b *bench) timeWithdrawals(kind string, wrapper []string, launch launcher) ([]race.Row, error) {
	f, err := b.startFleet(race.Pick(b.Env, 32, 4), wrapper...)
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
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	var times []float64
	for trial := range race.Pick(b.Env, 21, 2) {
		kill, err := launch(ctx, f, trial)
		if err != nil {
			return nil, err
		}
		took, err := b.timeWithdrawal(resolvers, kill)
		if err != nil {
			return nil, err
		}
		times = append(times, took.Seconds())
	}
	return []race.Row{
		{Name: fmt.Sprintf("a %s service is killed, until it has left DNS on all of %d agents: median of %d", kind, len(f.Agents), len(times)),
			Unit: race.Seconds, Values: []float64{measure.Median(times)}, Target: race.AtMost(0.050)},
		{Name: "the same: worst trial", Unit: race.Seconds, Values: []float64{slices.Max(times)}},
	}, nil
}

func (b *bench) timeWithdrawal(resolvers []*resolver, kill func() error) (time.Duration, error) {
	if err := b.awaitRecords(resolvers, 1); err != nil {
		return 0, err
	}
	if err := wait.For(b.ctx, 200*time.Millisecond); err != nil { // the registration's gossip dies down
		return 0, err
	}
	start := time.Now()
	if err := kill(); err != nil {
		return 0, err
	}
	err := b.awaitRecords(resolvers, 0)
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
			if err := wait.For(b.ctx, 500*time.Microsecond); err != nil {
				return err
			}
		}
	}
	return nil
}
