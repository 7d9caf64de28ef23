package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/internal/wire"
)

const (
	parallelCalls = 64
	// callPatience outlasts the restart of a member.
	callPatience = 5 * time.Second
	callPause    = 250 * time.Millisecond
)

// Cluster reads and changes the keys of every member.
type Cluster struct {
	Self   string
	Ring   *Ring
	Driver *gossip.Driver
	// Members lists the agents of the cluster, or says why it cannot yet.
	Members func() ([]*api.Member, error)

	changing sync.Mutex
}

// survey is what members answered to one request.
type survey struct {
	// holds has each member's fingerprints, that of its sealing key first.
	holds  map[string][]string
	absent []api.Absence
}

// List counts the holders of each key.
func (c *Cluster) List(ctx context.Context) (api.Keys, error) {
	members, err := c.Members()
	if err != nil {
		return api.Keys{}, err
	}
	// Each unanswered datagram costs a wait, so once misses far outnumber answers the rest are asked over TCP.
	var excessMisses atomic.Int64
	found := poll(members, func(int) {}, func(m *api.Member) ([]string, error) {
		if m.Name != c.Self && m.Status.Live() && ctx.Err() == nil && excessMisses.Load() < parallelCalls {
			if prints, err := held.Ask(ctx, c.Driver, m.Name, m.Addr); err == nil {
				excessMisses.Add(-1)
				return prints, nil
			}
			excessMisses.Add(1)
		}
		return c.askOne(ctx, m, request{})
	})
	return api.Keys{Members: len(found.holds), Keys: found.usage(), Absent: found.absent}, nil
}

// usage lists the keys, the one that most members seal with first.
func (s survey) usage() []api.KeyUsage {
	byPrint := map[string]api.KeyUsage{}
	for _, prints := range s.holds {
		for i, fingerprint := range prints {
			usage := byPrint[fingerprint]
			usage.Fingerprint = fingerprint
			usage.Installed++
			if i == 0 {
				usage.Sealing++
			}
			byPrint[fingerprint] = usage
		}
	}
	return slices.SortedFunc(maps.Values(byPrint), func(a, b api.KeyUsage) int {
		return cmp.Or(b.Sealing-a.Sealing, b.Installed-a.Installed, cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
}

// ask sends a request to members, and tells answered how many have done it so far.
func (c *Cluster) ask(ctx context.Context, members []*api.Member, req request, answered func(int)) survey {
	return poll(members, answered, func(m *api.Member) ([]string, error) { return c.askOne(ctx, m, req) })
}

// poll gathers what each member answers. Every holder in its result has a sealing key.
func poll(members []*api.Member, answered func(int), fingerprintsOf func(*api.Member) ([]string, error)) survey {
	found := survey{holds: map[string][]string{}, absent: []api.Absence{}}
	var mu sync.Mutex
	var calls errgroup.Group
	calls.SetLimit(parallelCalls)
	for _, m := range members {
		calls.Go(func() error {
			prints, err := fingerprintsOf(m)
			if err == nil && len(prints) == 0 {
				err = errors.New("it names no key")
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				found.absent = append(found.absent, api.Absence{Member: m.Name, Reason: err.Error()})
			} else {
				found.holds[m.Name] = prints
				answered(len(found.holds))
			}
			return nil
		})
	}
	_ = calls.Wait() // each call keeps its own error
	slices.SortFunc(found.absent, func(a, b api.Absence) int { return cmp.Compare(a.Member, b.Member) })
	return found
}

// askOne may repeat a request, since every step is idempotent.
func (c *Cluster) askOne(ctx context.Context, m *api.Member, req request) ([]string, error) {
	switch {
	case ctx.Err() != nil:
		return nil, errors.New("there was no time left to ask it")
	case m.Name == c.Self:
		return c.Ring.answer(ctx, req)
	case !m.Status.Live():
		return nil, fmt.Errorf("it has %s", m.Status)
	}
	for start := time.Now(); ; time.Sleep(callPause) {
		prints, err := method.Call(ctx, c.Driver, m.Name, m.Addr, req)
		switch {
		case err == nil || errors.As(err, new(gossip.Refusal)):
			return prints, err
		case errors.Is(err, wire.ErrNotOurs):
			return nil, errors.New("it and this member do not hold each other's sealing key")
		case ctx.Err() != nil || time.Since(start) > callPatience:
			return nil, fmt.Errorf("it cannot be asked over TCP at %s: %w", m.Addr, err)
		}
	}
}
