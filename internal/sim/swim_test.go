package sim

import (
	"fmt"
	"hash/fnv"
	"math"
	"testing"
	"time"

	"github.com/swimd/swimd/swim"
)

// These tests take the claims of the SWIM paper one by one.

func TestIndirectProbeSavesAMemberWhoseDirectLinkIsBroken(t *testing.T) {
	for _, n := range []int{3, 8} {
		w := settled(t, n, Config{Decode: true})
		w.Network.Link = func(from, to int) Link {
			if from+to == 1 {
				return cut
			}
			return Link{}
		}
		w.Run(5 * minute)
		if len(w.seen) > 0 {
			t.Fatalf("%d members: %v", n, w.seen[0])
		}
	}
	// With nobody to ask, the same break is a failure.
	w := settled(t, 2, Config{})
	w.Network.Link = OneHost(w.Hosts[0], cut, cut)
	w.Run(5 * second)
	if len(w.sightings(swim.Failed, only(w.Hosts[0]))) != 1 {
		t.Fatalf("saw %v", w.seen)
	}
}

func TestSuspectThatRefutesStays(t *testing.T) {
	w := settled(t, 16, Config{Decode: true})
	suspect := w.Hosts[5]
	w.Network.Link = OneHost(suspect, cut, cut)
	w.Run(2 * second)
	if got := len(w.sightings(swim.Suspect, only(suspect))); got != 15 {
		t.Fatalf("%d members suspect it, want 15", got)
	}
	w.Network.Link = nil
	w.converges(second)
	w.Run(minute)
	w.nobodyFailed()
	if got := w.Hosts[0].View(suspect.Name).State.Incarnation; got != 1 {
		t.Fatalf("its incarnation is %d, want 1", got)
	}
}

func TestEveryCrashIsDetectedByEveryLiveMember(t *testing.T) {
	for seed := range uint64(20) {
		w := settled(t, 24, Config{Seed: seed, Network: Network{Loss: 0.05, Duplication: 0.05}})
		dead := w.Hosts[:1+seed%12]
		for i, h := range dead {
			[]func(){h.Kill, h.PowerOff}[i%2]()
			w.Run(time.Duration(w.Rand.IntN(500)) * ms)
		}
		w.converges(25 * second)
		for _, h := range dead {
			w.everyoneHolds(h.Name, swim.Failed)
		}
		w.nobodyFailed(dead...)
	}
}

func TestLoadPerMemberDoesNotGrowWithTheCluster(t *testing.T) {
	small := settled(t, 32, Config{}).traffic(30 * second)
	w := settled(t, 512, Config{})
	w.Run(10 * second)
	for _, h := range w.Hosts {
		h.BytesSent = 0
	}
	if large := w.traffic(30 * second); large > small*1.02 {
		t.Fatalf("%.0f B/s a member among 512, and %.0f among 32", large, small)
	}
	for _, h := range w.Hosts {
		if rate := float64(h.BytesSent) / 30; rate > small*1.1 {
			t.Fatalf("%s sends %.0f B/s, and the mean is %.0f", h.Name, rate, small)
		}
	}
}

func TestEveryMemberProbesEveryOtherInTime(t *testing.T) {
	for n := 2; n <= 9; n++ {
		w := settled(t, n, Config{})
		w.Run(5 * minute)
		for _, h := range w.Hosts {
			for _, peer := range w.Hosts {
				if peer != h && h.Node().Detector().RoundTrip(swim.IDOf(peer.Name)) == 0 {
					t.Fatalf("of %d members, %s never probed %s", n, h.Name, peer.Name)
				}
			}
		}
	}
}

func TestPiggybackingAloneConvergesInLogarithmicTime(t *testing.T) {
	for _, n := range []int{8, 64, 512} {
		w := settled(t, n, Config{Seed: uint64(n), PiggybackOnly: true})
		w.Hosts[0].Write(entry("zone", "a"))
		if w.Run(ms * 50); w.Converged() == nil {
			t.Fatal("it spread at once, so push is still on")
		}
		periods := w.converges(minute).Seconds()
		if limit := 2*math.Log2(float64(n)) + 2; periods > limit {
			t.Errorf("%d members took %.1f periods, want at most %.0f", n, periods, limit)
		}
	}
}

func TestThousandMembersConvergeAndTheSeedReplaysExactly(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("too slow for the race detector")
	}
	run := func(seed uint64, n int) string {
		w := newWorld(t, Config{Seed: seed, Network: Network{Loss: 0.01, Duplication: 0.01}})
		history := fnv.New64()
		w.OnChange = func(observer *Host, c swim.Change) {
			if observer.Index%50 == 0 {
				fmt.Fprint(history, w.Now(), observer.Index, c.New.ID, c.New.State.Lamport)
			}
		}
		for _, h := range w.Add(n) {
			h.Start(addrs(w.Hosts[:3]...)...)
		}
		w.converges(20 * second)
		w.Hosts[7].Kill()
		w.Hosts[8].PowerOff()
		w.converges(10 * second)
		return fmt.Sprint(w.Now(), w.BytesSent(), history.Sum64())
	}
	replay := make(chan string, 1)
	go func() {
		defer close(replay)
		replay <- run(1, 1000)
	}()
	if first, again := run(1, 1000), <-replay; first != again {
		t.Errorf("one seed gave %s and then %s", first, again)
	}
	if run(1, 60) == run(2, 60) {
		t.Error("two seeds gave the same run")
	}
}
