//go:build e2e

package soak

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/swimd/swimd/internal/wait"
)

var (
	duration = flag.Duration("soak.duration", time.Minute, "how long the faults go on, after a round that warms the agents up")
	seed     = flag.Uint64("soak.seed", rand.Uint64(), "the seed of the faults and the load")
)

// patience is how long anything may take, faults included. It only decides how soon a failure is reported.
const patience = 90 * time.Second

func TestSoak(t *testing.T) {
	t.Logf("-soak.seed %d -soak.duration %v", *seed, *duration)
	s := newSoak(t)
	s.form()
	s.subscribe()
	s.consume()
	s.fillValueFeeds()
	s.fillLogs()
	s.fillFeeds()

	var load sync.WaitGroup
	loading, stopLoad := context.WithCancel(s.ctx)
	defer load.Wait()
	defer s.fail(nil)
	defer stopLoad()
	repeat := func(pause time.Duration, step func(*rand.Rand) error) {
		random := s.newRand()
		load.Go(func() {
			for wait.For(loading, between(random, pause/2, pause*3/2)) == nil {
				if err := step(random); err != nil {
					s.fail(err)
				}
			}
		})
	}
	for _, m := range s.residents() {
		repeat(2*time.Second, func(random *rand.Rand) error { return s.publishAny(m, random) })
		repeat(5*time.Second, func(random *rand.Rand) error { return s.write(m, random) })
		repeat(6*time.Second, func(random *rand.Rand) error { return s.changeValue(m, random) })
	}
	for _, m := range s.steady() {
		repeat(200*time.Millisecond, func(random *rand.Rand) error { return s.query(m, random) })
	}
	// An agent grows all through its first round, as each kind of fault takes new paths and opens new streams.
	s.breakThings(0)
	for _, m := range s.steady() {
		repeat(*duration/samplesPerRun, func(*rand.Rand) error { return s.sample(m) })
	}
	repeat(*duration/samplesPerRun, func(*rand.Rand) error { return s.profile(s.profiled()) })
	s.breakThings(*duration)
	stopLoad()
	load.Wait()

	s.awaitAllEvents()
	s.awaitEqualViews()
	s.awaitEqualValues()
	s.awaitAllHandled()
	s.checkFlat()
	if t.Failed() || *duration > time.Minute {
		s.explainHeap()
	}
	for _, m := range s.members {
		s.must(m.checkRunning())
	}
}

// soak is one run. Only the test's own goroutine may call must and await.
type soak struct {
	cluster
	t    *testing.T
	rand *rand.Rand
	// ctx ends at the first failure, which is its cause.
	ctx         context.Context
	fail        context.CancelCauseFunc
	subscribers sync.WaitGroup
	ledger      ledger
	orders      orderBook

	mu    sync.Mutex
	tally map[string]int
}

func newSoak(t *testing.T) *soak {
	s := &soak{t: t, rand: rand.New(rand.NewPCG(*seed, 0)), tally: map[string]int{}}
	s.ctx, s.fail = context.WithCancelCause(t.Context())
	t.Cleanup(func() {
		s.subscribers.Wait()
		for _, what := range slices.Sorted(maps.Keys(s.tally)) {
			t.Logf("%8d %s", s.tally[what], what)
		}
	})
	return s
}

func (s *soak) count(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally[what] += n
}

// must ends the test at an error, or if another goroutine has failed.
func (s *soak) must(err error) {
	s.t.Helper()
	if err != nil {
		s.fail(err)
	}
	if s.ctx.Err() != nil {
		s.t.Fatal(context.Cause(s.ctx))
	}
}

// retry calls try until it passes, or gives up and returns its last error.
func (s *soak) retry(try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	err := try(ctx)
	for err != nil {
		if wait.For(ctx, 200*time.Millisecond) != nil {
			return fmt.Errorf("still, after %v: %w", patience, err)
		}
		if next := try(ctx); next == nil || ctx.Err() == nil {
			err = next
		}
	}
	return nil
}

// await waits until check has passed for each of the members.
func (s *soak) await(members []*member, check func(context.Context, *member) error) {
	s.t.Helper()
	for _, m := range members {
		s.must(m.blame(s.retry(func(ctx context.Context) error { return check(ctx, m) })))
	}
}

// newRand returns a source for one goroutine.
func (s *soak) newRand() *rand.Rand { return rand.New(rand.NewPCG(s.rand.Uint64(), 0)) }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

func shuffled[T any](random *rand.Rand, list []T) []T {
	list = slices.Clone(list)
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }
