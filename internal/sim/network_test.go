package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/swimd/swimd/swim"
)

func TestPartitionHealsAndFailsNobodyOnTheSameSide(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		members, minority int
		lasts, heals      time.Duration
	}{
		{32, 16, 45 * second, 500 * ms},
		{32, 3, 45 * second, second},
		{32, 1, 45 * second, 1500 * ms},
		{32, 16, 3 * second, 2500 * ms},
		{6, 3, time.Hour, 35 * second},
		{4, 2, 25 * time.Hour, 70 * second}, // each side has forgotten the other
	} {
		t.Run(fmt.Sprintf("%d of %d for %v", tc.minority, tc.members, tc.lasts), func(t *testing.T) {
			w := settled(t, tc.members, Config{Seed: uint64(tc.minority)})
			side := func(host int) bool { return host < tc.minority }
			w.Network.Link = Partition(side)
			w.Run(tc.lasts)
			w.Hosts[0].Write(entry("written", "apart"))
			w.Network.Link = nil
			if !w.RunUntil(10*ms, tc.heals, func() bool {
				return !slices.ContainsFunc(w.Hosts, func(h *Host) bool { return h.Node().Table().Live() < tc.members })
			}) {
				t.Fatal(w.Converged())
			}
			w.converges(6 * second)
			w.Run(minute)
			for _, s := range w.seen {
				if s.member.State.Status == swim.Failed && side(s.observer.Index) == side(w.byAddr[s.member.Addr].Index) {
					t.Fatal(s)
				}
			}
			w.isIdle()
		})
	}
}

func TestOneSickMemberFailsNobodyElseAndSettles(t *testing.T) {
	t.Parallel()
	lossy := Link{Loss: 0.8}
	for name, sicken := range map[string]func(*world, *Host){
		"loses most packets": func(w *world, h *Host) { w.Network.Link = OneHost(h, lossy, lossy) },
		"can only send":      func(w *world, h *Host) { w.Network.Link = OneHost(h, cut, Link{}) },
		"can only receive":   func(w *world, h *Host) { w.Network.Link = OneHost(h, Link{}, cut) },
		"is starved of CPU": func(w *world, h *Host) {
			for at := time.Duration(0); at < 20*minute; at += 6 * second {
				w.After(at, func() { h.Pause(time.Duration(3000+w.Rand.IntN(2900)) * ms) })
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := settled(t, 16, Config{})
			sick, observer := w.Hosts[0], w.Hosts[1]
			sicken(w, sick)
			w.Run(minute)
			settledAt := w.Now()
			w.Run(19 * minute)
			for _, s := range w.seen {
				// A member that hears nothing at all is right to think itself alone.
				deaf := s.observer == sick && strings.HasPrefix(name, "can only")
				if s.member.Name != sick.Name && s.member.State.Status == swim.Failed && !deaf {
					t.Fatal(s)
				}
				if s.member.Name == sick.Name && s.observer == observer && s.at > settledAt {
					t.Fatalf("it still flaps: %v", s)
				}
			}
			w.Network.Link = nil
			w.converges(30 * second)
			w.Run(2 * minute)
			if observer.View(sick.Name).State.Shaky {
				t.Fatal("it still calls itself shaky")
			}
		})
	}
}

func TestClusterWorksOverWhatIsLeftAndNamesTheFault(t *testing.T) {
	t.Parallel()
	noUDP, noTCP, small := Link{BlockUDP: true}, Link{BlockTCP: true}, Link{MaxDatagram: 600}
	for name, tc := range map[string]struct {
		in, out Link
		fault   swim.Fault
	}{
		"UDP blocked both ways": {noUDP, noUDP, swim.DatagramsLost},
		"UDP blocked inbound":   {noUDP, Link{}, swim.DatagramsLost},
		"UDP blocked outbound":  {Link{}, noUDP, swim.RepliesLost},
		"TCP blocked":           {noTCP, noTCP, swim.TCPBlocked},
		"TCP reset":             {Link{ResetTCP: true}, Link{ResetTCP: true}, swim.TCPBlocked},
		"large datagrams lost":  {small, small, swim.LargeDatagramsLost},
	} {
		for _, everyone := range []bool{false, true} {
			if everyone && tc.in != tc.out {
				continue // one way for everyone is both ways
			}
			t.Run(fmt.Sprint(name, ", for everyone: ", everyone), func(t *testing.T) {
				w := newWorld(t, Config{Decode: true})
				hosts := w.Add(12)
				h := hosts[5]
				w.Network.Link = OneHost(h, tc.in, tc.out)
				if everyone {
					w.Network.Link = func(int, int) Link { return tc.in }
				}
				for _, host := range hosts {
					host.Entries = []swim.Entry{entry("tag", strings.Repeat("x", 700))}
					host.Start(hosts[0].Addr)
				}
				w.converges(20 * second)
				w.Run(20 * second)
				for _, size := range []int{1, 800, 16 << 10} {
					h.Write(entry("tag", strings.Repeat("y", size)))
					hosts[1].Write(entry("tag", strings.Repeat("z", size)))
					w.converges(3 * second)
				}
				w.Run(5 * minute)
				if len(w.seen) > 0 {
					t.Fatal(w.seen[0])
				}
				problems := w.watcher(h).Node().Detector().Problems()
				if !slices.ContainsFunc(problems, func(p swim.Problem) bool { return p.Addr == h.Addr && p.Fault == tc.fault }) {
					t.Fatalf("its watcher reports %+v, want fault %d", problems, tc.fault)
				}
				hosts[2].PowerOff()
				w.converges(20 * second)
				w.Network.Link = nil
				w.Run(10 * minute)
				for _, host := range w.Running() {
					if problems := host.Node().Detector().Problems(); len(problems) > 0 {
						t.Fatalf("%s still reports %+v", host.Name, problems)
					}
				}
				w.isIdle()
			})
		}
	}
}

func TestSuspendedMemberAccusesNobodyAndCatchesUp(t *testing.T) {
	for seed := range uint64(10) {
		w := settled(t, 8, Config{Seed: seed})
		sleeper := w.Hosts[0]
		// It goes to sleep in the middle of a trial, whose answer it will never get.
		w.Network.Link = OneHost(sleeper, cut, cut)
		w.Run(1900 * ms)
		sleeper.Pause(10 * minute)
		w.Hosts[1].Write(entry("written", "meanwhile"))
		w.Hosts[2].Depart(swim.Left)
		w.Run(10*minute - ms)
		w.Network.Link = nil
		w.converges(5 * second)
		w.nobodyFailed(sleeper)
		w.everyoneHolds(w.Hosts[2].Name, swim.Left)
	}
}
