//go:build e2e

package soak

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/wait"
)

// breakThings runs rounds until the time is up. Each has every kind of fault, and the first is never cut short.
func (s *soak) breakThings(d time.Duration) {
	end := time.Now().Add(d)
	for round := 0; round == 0 || time.Now().Before(end); round++ {
		for _, episode := range s.newRound() {
			if round == 0 || time.Now().Before(end) {
				episode()
				s.pause(time.Second, 2*time.Second)
			}
		}
	}
}

// newRound pairs faults of the network with signals at random.
func (s *soak) newRound() []func() {
	hosts := shuffled(s.rand, s.network.Hosts)
	split := 2 + s.rand.IntN(len(hosts)/2)
	a, b, c := hosts[:split], hosts[split:split+8], hosts[split+8:]
	outages := []outage{
		{"spells of loss", []testbed.Fault{testbed.Loss(5 + s.rand.IntN(16))}},
		{"partitions in two", []testbed.Fault{testbed.Partition(a, hosts[split:])}},
		{"partitions in three", []testbed.Fault{testbed.Partition(a, hosts[split:]), testbed.Partition(b, c)}},
		{"hosts cut off", []testbed.Fault{testbed.Cut(pick(s.rand, hosts))}},
		{"one-way blocks of UDP", []testbed.Fault{testbed.Block(testbed.UDP, b, c)}},
	}
	signals := shuffled(s.rand, []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT})
	round := []func(){s.replaceVisitor}
	for i, o := range outages {
		round = append(round, func() { s.suffer(o, signals[i]) })
	}
	// A rotation closes every stream. Early in a run of one round, their reopening would pass for a leak.
	return slices.Insert(shuffled(s.rand, round), len(round)/2, s.rotateKey)
}

type outage struct {
	name   string
	faults []testbed.Fault
}

// suffer restarts a few agents while the network is broken.
func (s *soak) suffer(o outage, signal syscall.Signal) {
	s.note(o.name)
	s.apply(o.faults...)
	s.pause(time.Second, 3*time.Second)
	s.restart(signal)
	s.pause(time.Second, 3*time.Second)
	s.apply()
}

func (s *soak) apply(faults ...testbed.Fault) {
	_, err := s.network.Apply(faults...)
	s.must(err)
}

func (s *soak) restart(signal syscall.Signal) {
	victims := shuffled(s.rand, s.mortal())[:1+s.rand.IntN(3)]
	s.stop(signal, victims...)
	s.pause(0, 2*time.Second)
	for _, m := range victims {
		s.start(m)
	}
}

var stopNames = map[syscall.Signal]string{syscall.SIGKILL: "SIGKILLs", syscall.SIGTERM: "announced restarts", syscall.SIGINT: "leaves"}

func (s *soak) stop(signal syscall.Signal, victims ...*member) {
	for _, m := range victims {
		s.note(stopNames[signal], m.spec.Name)
		s.must(m.checkRunning())
		s.must(m.run.Process.Signal(signal))
	}
	s.await(victims, func(_ context.Context, m *member) error {
		if m.checkRunning() == nil {
			return fmt.Errorf("the agent runs on after the signal %q", signal)
		}
		return nil
	})
}

// replaceVisitor ends a member for good, and lets a new one take its address.
func (s *soak) replaceVisitor() {
	m, operator := pick(s.rand, s.visitors()), pick(s.rand, s.steady())
	s.stop(pick(s.rand, []syscall.Signal{syscall.SIGKILL, syscall.SIGINT}), m)
	s.must(operator.blame(s.retry(func(ctx context.Context) error { return operator.Forget(ctx, m.spec.Name) })))
	keys, err := os.ReadFile(operator.keyFile())
	s.must(err)
	m.spec.Name = fmt.Sprintf("visitor-%08x", s.rand.Uint32())
	s.note("new members", m.spec.Name)
	s.install(m, keys)
	// A rotation cannot wait for a member that nobody has heard of.
	s.await(s.steady(), func(ctx context.Context, peer *member) error {
		_, err := peer.Member(ctx, m.spec.Name)
		return err
	})
}

// rotateKey kills agents in the midst of a rotation, and repeats that until it has gone through.
func (s *soak) rotateKey() {
	operator := pick(s.rand, s.steady())
	before, err := operator.Self(s.ctx)
	s.must(err)
	s.note("key rotations", operator.spec.Name)
	rotated := make(chan error, 1)
	go func() {
		rotated <- s.retry(func(ctx context.Context) error {
			s.count("attempts at a key rotation", 1)
			return operator.ChangeKeys(ctx, api.KeyChange{Action: api.KeyRotate}, func(api.KeyProgress) {})
		})
	}()
	s.pause(0, time.Second)
	s.restart(syscall.SIGKILL)
	s.must(operator.blame(<-rotated))
	after, err := operator.Self(s.ctx)
	s.must(err)
	if len(after.Keys) != 1 || slices.Contains(before.Keys, after.Keys[0]) {
		s.must(operator.blame(fmt.Errorf("a rotation changed the keys from %q to %q", before.Keys, after.Keys)))
	}
	for _, m := range s.members {
		self, err := m.Self(s.ctx)
		if err == nil && !slices.Equal(self.Keys, after.Keys) {
			err = errors.New("a finished rotation has left it with other keys")
		}
		s.must(m.blame(err))
	}
}

func (s *soak) pause(least, most time.Duration) {
	s.must(wait.For(s.ctx, between(s.rand, least, most)))
}

// note counts a fault, and logs it with the time so that it can be found in the agents' logs.
func (s *soak) note(what string, names ...string) {
	s.t.Helper()
	s.count(what, 1)
	s.t.Log(time.Now().Format("15:04:05.000"), what, names)
}
