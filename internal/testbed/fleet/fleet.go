//go:build linux

// Package fleet runs real swimd agents on a testbed, one to a host. Since each
// has a network namespace to itself, they all use the default ports.
package fleet

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/testbed"
)

// patience is how long Await waits. It only decides how soon a failure is reported.
const patience = time.Minute

// Fleet is one cluster.
type Fleet struct {
	// Agents follow the network's hosts. The first is every other's seed.
	Agents  []*Agent
	network *testbed.Network
}

// Agent is one of a fleet's agents.
type Agent struct{ *testbed.Agent }

// Start runs n agents with their files under dir, and returns once each knows
// all the others. If the first is to run under a program such as taskset,
// wrapper is that command line. The caller must Close the fleet.
func Start(ctx context.Context, binary, dir string, n int, wrapper ...string) (*Fleet, error) {
	network, err := testbed.New(n)
	if err != nil {
		return nil, err
	}
	f := &Fleet{network: network}
	if err := f.start(ctx, binary, dir, wrapper); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Fleet) start(ctx context.Context, binary, dir string, wrapper []string) error {
	for i, host := range f.network.Hosts {
		spec := testbed.AgentSpec{Command: []string{binary}, Name: fmt.Sprint("m", i)}
		spec.Dir = filepath.Join(dir, spec.Name)
		if i == 0 {
			spec.Command = slices.Concat(wrapper, spec.Command)
		} else {
			spec.Seed = f.network.Hosts[0]
		}
		a, err := host.StartAgent(ctx, spec)
		if err != nil {
			return err
		}
		f.Agents = append(f.Agents, &Agent{a})
	}
	return f.AwaitAll(ctx, func(a *Agent) error {
		members, err := a.Members(ctx, client.MemberFilter{Statuses: []string{"alive"}})
		if err == nil && len(members) != len(f.Agents) {
			return fmt.Errorf("it knows %d live members of %d", len(members), len(f.Agents))
		}
		return err
	})
}

// BytesSent returns what all the hosts have sent so far, with Ethernet headers.
func (f *Fleet) BytesSent() (total int64, err error) {
	sent, err := f.network.BytesSent()
	for _, bytes := range sent {
		total += bytes
	}
	return total, err
}

// Cut drops everything to and from an agent's host, and returns when it began.
func (f *Fleet) Cut(a *Agent) (time.Time, error) { return f.network.Apply(testbed.Cut(a.Host)) }

// Close kills everything that runs on the fleet's hosts.
func (f *Fleet) Close() {
	for _, a := range f.Agents {
		a.Close()
	}
	f.network.Close()
}

// AwaitAll waits until check has passed for each agent.
func (f *Fleet) AwaitAll(ctx context.Context, check func(*Agent) error) error {
	for _, a := range f.Agents {
		if err := Await(ctx, func() error { return check(a) }); err != nil {
			return fmt.Errorf("agent %s: %w; its log:\n%s", a.Name, err, a.Log())
		}
	}
	return nil
}

// Await calls check until it passes, or gives up and returns its last error.
func Await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Dial connects from the agent's host to a literal address.
func (a *Agent) Dial(network, addr string) (conn net.Conn, err error) {
	err = a.Host.Do(func() error {
		conn, err = net.Dial(network, addr)
		return err
	})
	return conn, err
}
