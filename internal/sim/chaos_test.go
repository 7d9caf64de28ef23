package sim

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/swimd/swimd/swim"
)

var (
	seeds     = flag.Uint64("seeds", 300, "how many random fault schedules to run")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first schedule")
)

func TestOnceFaultsStopEveryViewIsRightAndTrafficIsIdle(t *testing.T) {
	t.Parallel()
	count := *seeds
	if testing.Short() {
		count /= 10
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, Config{Seed: seed, Decode: seed%4 == 0})
			w.OnChange = w.checkChanges()
			for _, h := range w.Add(2 + w.Rand.IntN(14)) {
				h.Start(w.Hosts[0].Addr)
			}
			w.Chaos(90 * second)
			// A part of the cluster that formed apart waits a minute for its next pass over the seeds.
			w.converges(90 * second)
			w.checkEntries()
			w.Run(5 * minute) // until the failed are redialled only slowly
			w.converges(ms)
			w.isIdle()
		})
	}
}

// checkChanges returns an observer that rebuilds each table from its changes
// alone, as the catalog does, and fails the test if one is left out or out of order.
func (w *world) checkChanges() func(*Host, swim.Change) {
	type key struct {
		observer *agent
		member   swim.ID
	}
	last := map[key]*swim.Member{}
	return func(observer *Host, c swim.Change) {
		k := key{observer.agent, c.New.ID}
		if c.Old != last[k] {
			w.t.Fatalf("%s: a change starts from %+v, but the last one ended at %+v", observer.Name, c.Old, last[k])
		}
		if last[k] = c.New; c.New.State.Status == swim.Removed {
			delete(last, k)
		}
		if c.Old == nil {
			return
		}
		if c.Old.Run == c.New.Run && (c.Old.Version().Ahead(c.New.Version()) ||
			c.New.Data.Lamport < c.Old.Data.Lamport || c.New.State.Lamport < c.Old.State.Lamport) {
			w.t.Fatalf("%s went back from %+v to %+v", observer.Name, c.Old, c.New)
		}
		for _, e := range slices.Concat(c.Old.Data.Entries, c.New.Data.Entries) {
			if !sameValue(c.Old, c.New, e.Key) != slices.Contains(c.Keys, e.Key) {
				w.t.Fatalf("%s: the keys %v are wrong about %q", observer.Name, c.Keys, e.Key)
			}
		}
	}
}

func sameValue(a, b *swim.Member, key string) bool {
	x, inA := a.Data.Get(key)
	y, inB := b.Data.Get(key)
	return inA == inB && bytes.Equal(x, y)
}

// checkEntries compares the entries themselves, where Converged trusts their versions.
func (w *world) checkEntries() {
	w.t.Helper()
	for _, owner := range w.Running() {
		own := owner.View(owner.Name)
		for _, h := range w.Running() {
			held := h.View(owner.Name)
			for _, e := range slices.Concat(own.Data.Entries, held.Data.Entries) {
				if !sameValue(own, held, e.Key) {
					w.t.Fatalf("%s holds a wrong %q of %s", h.Name, e.Key, owner.Name)
				}
			}
		}
	}
}
