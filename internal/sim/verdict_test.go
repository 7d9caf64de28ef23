package sim

import (
	"testing"
	"time"

	"github.com/swimd/swimd/swim"
)

// verdict checks that everyone holds a member failed for a cause, on the word of all the witnesses there could be.
func (w *world) verdict(h *Host, cause swim.Cause, dial swim.Dial) {
	w.t.Helper()
	for _, observer := range w.Running() {
		if observer == h {
			continue
		}
		state := observer.View(h.Name).State
		if state.Status != swim.Failed || state.Verdict.Cause != cause || len(state.Verdict.Testimony) != min(len(w.Hosts)-1, 4) {
			w.t.Fatalf("%s holds %+v with %+v", observer.Name, state, state.Verdict)
		}
		for _, testimony := range state.Verdict.Testimony {
			if testimony.Dial != dial {
				w.t.Fatalf("the testimony is %+v, want dials %v", state.Verdict.Testimony, dial)
			}
		}
	}
}

func TestKilledProcessIsFailedAtOnce(t *testing.T) {
	eachSize(t, func(_ *testing.T, w *world) {
		w.Hosts[1].Kill()
		w.Run(49 * ms)
		w.nobodyFailed()
		w.converges(10 * ms)
		w.verdict(w.Hosts[1], swim.Crashed, swim.Refused)
	})
}

func TestSilentHostIsFailedWithinABoundedTime(t *testing.T) {
	eachSize(t, func(_ *testing.T, w *world) {
		w.Hosts[1].PowerOff()
		w.Run(2190 * ms)
		w.nobodyFailed()
		w.converges(1150 * ms)
		w.verdict(w.Hosts[1], swim.Unreachable, swim.Unanswered)
	})
}

func TestStalledProcessIsGivenFifteenSeconds(t *testing.T) {
	eachSize(t, func(_ *testing.T, w *world) {
		w.Hosts[1].Pause(20 * second)
		w.Run(14900 * ms)
		w.nobodyFailed()
		w.Run(1500 * ms)
		w.verdict(w.Hosts[1], swim.Stalled, swim.Accepted)
		w.Run(3600 * ms)
		w.converges(2 * second)
		w.nobodyFailed(w.Hosts[1])
	})
}

func TestStalledProcessThatIsThenKilledIsFailedAtOnce(t *testing.T) {
	eachSize(t, func(_ *testing.T, w *world) {
		w.Hosts[1].Pause(minute)
		w.Run(4 * second)
		w.Hosts[1].Kill()
		w.converges(100 * ms)
	})
}

func TestBriefCutFailsNobody(t *testing.T) {
	eachSize(t, func(_ *testing.T, w *world) {
		for _, h := range w.Hosts[:2] {
			w.Network.Link = OneHost(h, cut, cut)
			w.Run(2050 * ms)
			w.Network.Link = nil
			w.Run(5300 * ms)
		}
		w.nobodyFailed()
		w.converges(second)
	})
}

func TestRepeatedCutsAreEachNoticedAsFast(t *testing.T) {
	w := settled(t, 8, Config{})
	for range 10 {
		w.Network.Link = OneHost(w.Hosts[1], cut, cut)
		w.Run(3400 * ms)
		w.verdict(w.Hosts[1], swim.Unreachable, swim.Unanswered)
		w.Network.Link = nil
		w.converges(2 * second)
		w.Run(3 * second)
	}
}

func TestHeavyLossFailsNobodyAndRaisesNoStorm(t *testing.T) {
	eachSize(t, func(t *testing.T, w *world) {
		w.Network.Loss = 0.3
		if rate := w.traffic(5 * minute); rate > 8*w.idleTraffic() {
			t.Errorf("%.0f B/s a member", rate)
		}
		w.nobodyFailed()
	})
}

func TestFirewallResetAloneFailsNobody(t *testing.T) {
	eachSize(t, func(_ *testing.T, w *world) {
		h, watcher := w.Hosts[1], w.watcher(w.Hosts[1])
		w.Network.Link = OneHost(h, Link{ResetTCP: true}, Link{})
		if len(w.Hosts) > 2 {
			// Even with no datagrams between the two, the witnesses know better.
			w.Network.Link = func(from, to int) Link {
				return Link{ResetTCP: to == h.Index, BlockUDP: to == h.Index && from == watcher.Index}
			}
		}
		s := watcher.agent.find(swim.Route{Addr: h.Addr, Via: swim.Stream})
		s.broke(watcher.agent)
		w.Run(minute)
		w.nobodyFailed()
	})
}

func TestTrialOutlivesItsAccuser(t *testing.T) {
	w := settled(t, 16, Config{})
	w.Hosts[1].PowerOff()
	w.RunUntil(10*ms, 3*second, func() bool { return len(w.seen) > 0 })
	w.seen[0].observer.PowerOff()
	w.converges(5 * second)
}

func TestLastSurvivorFindsItselfAlone(t *testing.T) {
	w := settled(t, 3, Config{})
	w.Hosts[1].PowerOff()
	w.Hosts[2].PowerOff()
	w.Run(14 * second)
	w.nobodyFailed() // with no witness it doubts itself
	w.converges(10 * second)
}

func TestSlowLossyLinksFailNobodyUnderTheWANProfile(t *testing.T) {
	w := settled(t, 32, Config{Timing: swim.WAN(), Network: Network{Delay: 100 * ms, Jitter: 50 * ms, Loss: 0.05}})
	w.Run(time.Hour)
	w.nobodyFailed()
	w.Hosts[0].PowerOff()
	w.converges(25 * second) // a period, the silence, and each member's own pings at long round trips
}

func TestLeaveIsNotAFailure(t *testing.T) {
	eachSize(t, func(_ *testing.T, w *world) {
		w.Hosts[1].Depart(swim.Left)
		w.Run(10 * ms)
		w.everyoneHolds(w.Hosts[1].Name, swim.Left)
		w.Run(minute)
		w.nobodyFailed()
	})
}

func TestRestartIsNeitherAFailureNorALeave(t *testing.T) {
	eachSize(t, func(t *testing.T, w *world) {
		h := w.Hosts[1]
		h.Depart(swim.Restarting)
		w.Run(4 * second)
		w.everyoneHolds(h.Name, swim.Restarting)
		h.Start()
		if got := h.Node().Table().Live(); got != len(w.Hosts) {
			t.Fatalf("it starts with %d members, want its saved table", got)
		}
		w.converges(20 * ms)
		w.Run(minute)
		if w.nobodyFailed(); len(w.sightings(swim.Left, only(h))) > 0 {
			t.Fatal(w.seen)
		}
	})
}

func TestRestartStraightAfterARestartKeepsTheTable(t *testing.T) {
	w := settled(t, 8, Config{})
	h := w.Hosts[1]
	for range 2 {
		h.Depart(swim.Restarting)
		w.RunUntil(ms, 2*second, func() bool { return h.Node() == nil })
		h.Start()
	}
	if got := h.Node().Table().Live(); got != len(w.Hosts) {
		t.Fatalf("it starts with %d members, want its saved table", got)
	}
	w.converges(second)
}

func TestRestartThatNeverEndsIsALeave(t *testing.T) {
	w := settled(t, 8, Config{})
	w.Hosts[1].Depart(swim.Restarting)
	w.Run(5200 * ms)
	w.everyoneHolds(w.Hosts[1].Name, swim.Left)
	w.nobodyFailed()
}

func TestTheLongDeadAreRemoved(t *testing.T) {
	w := settled(t, 4, Config{})
	failed, left := w.Hosts[0], w.Hosts[1]
	failed.Kill()
	w.Run(second)
	left.Depart(swim.Left)
	w.Run(59 * minute)
	w.everyoneHolds(left.Name, swim.Left)
	w.Run(22*time.Hour + 60*minute)
	w.everyoneHolds(failed.Name, swim.Failed)
	w.Run(3 * minute)
	for _, h := range w.Running() {
		if got := len(h.Node().Table().All()); got != 2 {
			t.Fatalf("%s still holds %d records", h.Name, got)
		}
	}
}
