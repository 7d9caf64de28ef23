package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/swim"
)

func TestPushReachesEveryoneInAFewHopsWithOneCopyEach(t *testing.T) {
	w := settled(t, 256, Config{})
	w.Run(w.Hosts[0].Node().Deadline() - w.Now() + 100*ms) // clear of this period's probes
	before := w.BytesSent()
	w.Hosts[0].Write(entry("zone", "b"))
	w.converges(4 * ms)
	w.Run(100 * ms)
	if each := (w.BytesSent() - before) / 256; each > 300 {
		t.Fatalf("it cost %d bytes a member, more than a push and its ack", each)
	}
}

func TestPushIsResentAndRoutedRoundSilentMembers(t *testing.T) {
	for seed := range uint64(5) {
		w := settled(t, 128, Config{Seed: seed})
		w.Network.Loss = 0.1
		for _, h := range w.Hosts[100:] {
			h.Pause(5 * second)
		}
		w.Hosts[0].Write(entry("zone", "b"))
		w.Run(450 * ms)
		for _, h := range w.Hosts[:100] {
			if _, ok := h.View("node-0").Data.Get("zone"); !ok {
				t.Fatalf("%s does not have it", h.Name)
			}
		}
	}
}

func TestWriteMadeWhileCutOffIsPushedAgain(t *testing.T) {
	for seed := range uint64(5) {
		w := settled(t, 128, Config{Seed: seed})
		h := w.Hosts[0]
		w.Network.Link = OneHost(h, cut, cut)
		h.Write(entry("zone", "a"))
		w.Run(800 * ms)
		h.Write(entry("rack", "b"))
		w.Run(900 * ms)
		w.Network.Link = nil
		w.converges(2 * second) // piggybacking would take seven periods
	}
}

func TestWritesThatOvertakeEachOtherNeedNoRepair(t *testing.T) {
	for seed := range uint64(10) {
		w := settled(t, 64, Config{Seed: seed, Network: Network{Delay: ms, Jitter: 8 * ms}})
		for i := range 5 {
			w.Hosts[0].Write(entry(fmt.Sprint(i), "x"))
			w.Run(ms)
		}
		w.converges(100 * ms)
	}
}

func TestWriteThatChangesNothingSendsNothing(t *testing.T) {
	w := settled(t, 8, Config{})
	h := w.Hosts[0]
	h.Write(entry("zone", "a"))
	w.Run(second)
	before := h.BytesSent
	h.Write(entry("zone", "a"), swim.Entry{Key: "absent", Deleted: true})
	if h.BytesSent != before || w.Converged() != nil {
		t.Fatalf("it sent %d bytes", h.BytesSent-before)
	}
}

func TestChangeToALargeRecordCostsOnlyItsOwnSize(t *testing.T) {
	cost := func(instances int) int {
		w := newWorld(t, Config{Decode: true})
		h := w.Add(32)[0]
		for i := range instances {
			h.Entries = append(h.Entries, entry(fmt.Sprint("instance-", i), strings.Repeat("x", 60)))
		}
		w.StartConverged()
		w.Run(minute)
		// One member misses every push, and so must ask for the changes.
		w.Network.Link = OneHost(w.Hosts[1], cut, cut)
		before := w.BytesSent()
		h.Write(entry("instance-7", "changed"))
		h.Write(swim.Entry{Key: "instance-8", Deleted: true})
		w.Run(700 * ms)
		w.Network.Link = nil
		w.Run(3 * second)
		w.converges(ms)
		return w.BytesSent() - before
	}
	if small, large := cost(10), cost(1000); large > small*21/20 {
		t.Fatalf("%d bytes among 1,000 entries, and %d among 10", large, small)
	}
}

func TestRepairMovesOnlyTheDifference(t *testing.T) {
	w := settled(t, 400, Config{})
	away := w.Hosts[0]
	// With piggybacking spent and the push given up, only repair is left.
	w.Network.Link = OneHost(away, cut, cut)
	away.Pause(minute)
	w.Hosts[1].Write(entry("zone", "b"))
	w.Run(minute)
	w.Network.Link, away.BytesSent = nil, 0
	w.converges(5 * second)
	if wholeList := 400 * 20; away.BytesSent > wholeList+2*handshakeBytes {
		t.Fatalf("it sent %d bytes", away.BytesSent)
	}
}

func TestCrossingNoticesDieOut(t *testing.T) {
	w := settled(t, 32, Config{Network: Network{Delay: ms, Jitter: 15 * ms, Duplication: 0.3}})
	h := w.Hosts[0]
	for i := range 20 { // suspicions, refutations, verdicts and writes, all about one member
		w.Network.Link = OneHost(h, cut, cut)
		h.Write(entry("n", fmt.Sprint(i)))
		w.Run(time.Duration(1000+w.Rand.IntN(2500)) * ms)
		w.Network.Link = nil
		w.Run(time.Duration(w.Rand.IntN(400)) * ms)
	}
	w.converges(5 * second)
	w.Network.Duplication = 0
	w.Run(2 * minute)
	w.isIdle()
}

func TestLeaveIsAcknowledgedUnderHeavyGossip(t *testing.T) {
	w := settled(t, 16, Config{Network: Network{Loss: 0.1}})
	for at := range 500 {
		w.After(time.Duration(at)*2*ms, func() { w.Hosts[1+at%15].Write(entry(fmt.Sprint(at), strings.Repeat("x", 200))) })
	}
	w.Run(500 * ms)
	leaver := w.Hosts[0]
	leaver.Depart(swim.Left)
	if w.Run(node.DepartTimeout); leaver.Node() != nil {
		t.Fatal("it has not exited")
	}
	w.everyoneHolds(leaver.Name, swim.Left)
	w.nobodyFailed()
}

func TestLeaveEndsEvenIfNobodyAcknowledges(t *testing.T) {
	w := settled(t, 16, Config{})
	w.Network.Link = OneHost(w.Hosts[0], cut, cut)
	w.Hosts[0].Depart(swim.Left)
	if w.Run(node.DepartTimeout); w.Hosts[0].Node() != nil {
		t.Fatal("it has not exited")
	}
}

func TestChangesThatOutrunTheNetworkAreMerged(t *testing.T) {
	for _, n := range []int{1, 16} {
		w := settled(t, n, Config{Decode: true})
		h, before := w.Hosts[0], w.BytesSent()
		for i := range 10_000 {
			h.Write(entry(fmt.Sprint(i%10), fmt.Sprint(i)))
			if pending := h.Node().Unacknowledged(); pending > 3*n {
				t.Fatalf("%d parcels are pending", pending)
			}
		}
		w.converges(20 * ms)
		if each := (w.BytesSent() - before) / n; each > 2000 {
			t.Fatalf("10,000 writes cost %d bytes a member", each)
		}
	}
}

func TestHundredThousandShortLivedMembersLeaveNoTrace(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("too slow for the race detector")
	}
	w := settled(t, 2, Config{})
	w.OnChange = nil
	stays, visitor := w.Hosts[0], w.Add(1)[0]
	visitor.PowerOff()
	// Each visitor is the two pushes that the cluster would hear of it. Real ones would each fetch the table.
	for i := range 100_000 {
		name := fmt.Sprint("visitor-", i)
		arrives := swim.Update{ID: swim.IDOf(name), Name: name, Addr: visitor.Addr, Run: swim.Run{Generation: 1}, Data: swim.Data{Version: 1}}
		goes := arrives
		goes.State = swim.State{Incarnation: 1, Status: []swim.Status{swim.Left, swim.Failed}[i%2]}
		for _, h := range w.Hosts[:2] {
			h.Do(func(d *swim.Detector) {
				d.Learn(&arrives, swim.Fresh)
				d.Learn(&goes, swim.Fresh)
			})
		}
		w.Run(10 * ms)
		if held := len(stays.Node().Table().All()); held > swim.MaxGone+2 {
			t.Fatalf("it holds %d records", held)
		}
	}
	w.Run(10 * minute)
	w.isIdle()
	w.Run(24 * time.Hour)
	if all := stays.Node().Table().All(); len(all) != 2 || cap(all) > 8 {
		t.Fatalf("it holds %d records, with room for %d", len(all), cap(all))
	}
	w.isIdle()
	newcomer := w.Add(1)[0]
	before := w.BytesSent()
	newcomer.Start(stays.Addr)
	if w.converges(second); w.BytesSent()-before > 20_000 {
		t.Fatalf("a join costs %d bytes", w.BytesSent()-before)
	}
}
