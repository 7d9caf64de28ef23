package sim

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

var storms = flag.Uint64("storms", 25, "how many random fault schedules published events go through")

func eachStorm(t *testing.T, count uint64, test func(t *testing.T, seed uint64, members int)) {
	if testing.Short() {
		count = 3
	}
	for seed := range count {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, seed, 2+int(seed*5%11)) })
	}
}

func TestEverySurvivorDeliversEveryEventOnceInCausalOrder(t *testing.T) {
	eachStorm(t, *storms, func(t *testing.T, seed uint64, members int) {
		p := newPress(t, members, Config{Seed: seed, Decode: seed%2 == 0})
		p.storm(minute)
		p.converges(5 * minute)
		p.mustPublish(p.Running()[0], order{})
		p.agrees(6 * second)
	})
}

func TestTightRetentionNeverRepeatsOrReordersEvents(t *testing.T) {
	eachStorm(t, *storms/2, func(t *testing.T, seed uint64, members int) {
		p := newPress(t, members, Config{Seed: seed, Retention: disseminate.Retention{Age: 10 * second, Bytes: 24 << 10}})
		p.history.expired = func(e *happening) bool { return p.Now()-p.requestedAt[e] > 10*second }
		p.storm(minute)
		p.converges(5 * minute)
		p.Run(15 * second)
		last := p.mustPublish(p.Running()[0], order{})
		p.Run(5 * second)
		if len(p.history.faults) > 0 {
			t.Fatal(p.history.faults[0])
		}
		for _, h := range p.Running() {
			if !p.has(h, last) {
				t.Fatalf("what expired still blocks %s", h.Name)
			}
		}
	})
}

func TestCheckerRejectsDeliveryWithoutHoldBack(t *testing.T) {
	for _, noHoldBack := range []bool{false, true} {
		p := newPress(t, 8, Config{NoHoldBack: noHoldBack})
		p.Network.Loss, p.Network.Jitter = 0.1, 10*ms
		for i := range 100 {
			p.publish(p.Hosts[i%3], order{})
			p.Run(5 * ms)
		}
		faults := p.verdict(20 * second)
		if inverted := errors.Is(errors.Join(faults...), errInversion); inverted != noHoldBack || !noHoldBack && len(faults) > 0 {
			t.Errorf("with NoHoldBack %v the checker found %v", noHoldBack, faults)
		}
	}
}

func TestCheckerRejectsEachKindOfFault(t *testing.T) {
	for want, deliveries := range map[error][]int{nil: {0, 1}, errLoss: {0}, errDuplicate: {0, 1, 1}, errInversion: {1, 0}, errInvention: {0, 1, 2}} {
		h := newHistory()
		a, b, c := h.begin("a"), h.begin("b"), h.begin("c")
		events := []*happening{h.request(a, nil), h.request(b, nil), h.request(a, nil)}
		h.deliver(a, events[0].name, 1)
		h.deliver(b, events[0].name, 1)
		h.deliver(b, events[1].name, 2)
		for _, i := range deliveries {
			h.deliver(c, events[i].name, uint64(i+1))
		}
		if got := errors.Join(append(h.faults, h.losses([]*process{b, c})...)...); !errors.Is(got, want) {
			t.Errorf("delivering %v: %v, want %v", deliveries, got, want)
		}
	}
}

func TestOneEventTakesAFewHopsAndTwoPacketsAMember(t *testing.T) {
	p := newPress(t, 64, Config{Decode: true})
	before := p.BytesSent()
	p.publish(p.Hosts[5], order{padding: 100})
	p.Run(5 * ms)
	if losses := p.losses(); len(losses) > 0 || len(p.log) != 64 {
		t.Fatalf("after 5 ms: %v", losses)
	}
	if perMember := (p.BytesSent() - before) / 64; perMember > 450 {
		t.Errorf("it took %d bytes a member", perMember)
	}
}

func TestRetainedEventsAddOneDigestToIdleTraffic(t *testing.T) {
	p := newPress(t, 16, Config{})
	before := p.traffic(minute)
	for _, h := range p.Hosts {
		p.mustPublish(h, order{})
	}
	p.Run(5 * second)
	if after := p.traffic(minute); after > before+7 {
		t.Errorf("idle traffic rose from %.1f to %.1f B/s", before, after)
	}
}

func TestBurstArrivesWholeThroughLossDuplicationAndReordering(t *testing.T) {
	p := newPress(t, 12, Config{})
	p.Network.Loss, p.Network.Duplication, p.Network.Jitter = 0.3, 0.2, 20*ms
	for range 500 {
		p.mustPublish(p.Hosts[0], order{padding: 100})
	}
	p.agrees(minute)
}

func TestEventsGetThroughWhenOneProtocolIsBlocked(t *testing.T) {
	for _, fault := range []Link{{BlockTCP: true}, {BlockUDP: true}, {MaxDatagram: 600}} {
		p := newPress(t, 4, Config{Decode: true})
		p.Network.Link = func(int, int) Link { return fault }
		p.Run(20 * second)
		for _, padding := range []int{0, 800, 256 << 10, 0} {
			p.mustPublish(p.Hosts[0], order{padding: padding})
		}
		p.agrees(30 * second)
	}
}

func TestEventThatReachedOneMemberOutlivesItsOrigin(t *testing.T) {
	p := newPress(t, 10, Config{})
	origin, lucky := p.Hosts[0], p.watcher(p.Hosts[0])
	p.Network.Link = func(from, to int) Link {
		if from == origin.Index && to != lucky.Index {
			return cut
		}
		return Link{}
	}
	a := p.mustPublish(origin, order{count: 3})
	if !p.RunUntil(ms, 20*second, func() bool { return p.has(lucky, a) }) {
		t.Fatal("it never left its origin")
	}
	origin.PowerOff()
	p.agrees(20 * second)
}

func TestSilentChildDelaysNobodyElseForLong(t *testing.T) {
	for victim := 1; victim < 20; victim += 3 {
		p := newPress(t, 20, Config{})
		p.Hosts[victim].PowerOff()
		p.mustPublish(p.Hosts[0], order{})
		p.agrees(150 * ms)
	}
}

func TestHealedPartitionExchangesItsEventsAtOnce(t *testing.T) {
	p := newPress(t, 32, Config{})
	p.Network.Link = Partition(func(host int) bool { return host%2 == 0 })
	for i := range 45 {
		p.mustPublish(p.Hosts[i%32], order{padding: 100})
		p.Run(second)
	}
	p.Network.Link = nil
	p.converges(10 * second)
	p.agrees(300 * ms)
}

func TestRestartContinuesTheOrderAndRedeliversNothing(t *testing.T) {
	p := newPress(t, 4, Config{})
	h := p.Hosts[1]
	p.Network.Link = OneHost(h, cut, cut)
	first := p.mustPublish(h, order{count: 5000}) // far more stamps than a save reserves
	h.Kill()
	h.Start(p.Hosts[0].Addr)
	next := p.mustPublish(h, order{})
	if next.receipt.ID.Origin == first.receipt.ID.Origin || next.receipt.Lamport <= first.receipt.Lamport {
		t.Fatalf("%+v follows %+v", next.receipt, first.receipt)
	}
	p.Network.Link = nil
	p.agrees(minute)
}

func TestNewMemberTakesOldEventsAsBackfill(t *testing.T) {
	p := newPress(t, 3, Config{})
	p.mustPublish(p.Hosts[0], order{})
	p.Run(second)
	newcomer := p.Add(1)[0]
	newcomer.Start(p.Hosts[1].Addr)
	p.mustPublish(p.Hosts[0], order{})
	p.agrees(10 * second)
	if log := p.log[newcomer]; !log[0].Backfill() || log[1].Backfill() || p.log[p.Hosts[1]][0].Backfill() {
		t.Errorf("only the newcomer's first record should be backfill: %+v %+v", log[0], log[1])
	}
}

func TestAfterWaitsForAnEventReadElsewhere(t *testing.T) {
	p := newPress(t, 3, Config{})
	apart := p.Hosts[2]
	p.Network.Link = OneHost(apart, cut, cut)
	cause := p.mustPublish(p.Hosts[0], order{count: 100})
	if a := p.outcome(apart, order{after: cause}); !errors.Is(a.err, disseminate.ErrNotDelivered) {
		t.Fatalf("cut off, the publish ended with %v", a.err)
	}
	p.Network.Link = nil
	p.mustPublish(apart, order{after: cause})
	p.agrees(5 * second)
}

func TestAcksWaitForThatManyDisks(t *testing.T) {
	p := newPress(t, 5, Config{})
	holders := func(a *attempt) int {
		return len(slices.DeleteFunc(p.Running(), func(h *Host) bool { return !p.has(h, a) }))
	}
	for i, h := range p.Hosts {
		h.DiskDelay = time.Duration(i) * 100 * ms
	}
	for acks := 1; acks <= 5; acks++ {
		p.Run(second)
		if a := p.mustPublish(p.Hosts[0], order{acks: acks}); holders(a) < acks {
			t.Errorf("acks=%d was answered with the event on %d disks", acks, holders(a))
		}
	}
	if a := p.outcome(p.Hosts[0], order{acks: 6}); !errors.Is(a.err, disseminate.ErrTooFewMembers) {
		t.Errorf("acks=6: %v", a.err)
	}
	p.Hosts[3].DiskFull = true
	p.mustPublish(p.Hosts[0], order{acks: 4})
	if a := p.outcome(p.Hosts[0], order{acks: 5}); !errors.Is(a.err, disseminate.ErrTooFewAcks) || holders(a) != 4 {
		t.Errorf("with one disk full, acks=5 gave %v, and the event is on %d", a.err, holders(a))
	}
}

func TestOrderingDataGrowsWithConcurrentPublishersOnly(t *testing.T) {
	p := newPress(t, 40, Config{})
	predecessors := func(h *Host) int {
		p.Run(second)
		p.mustPublish(h, order{})
		return len(p.log[h][len(p.log[h])-1].Batch.After)
	}
	for _, h := range p.Hosts {
		if n := predecessors(h); n > 1 {
			t.Fatalf("taking turns, %s named %d predecessors", h.Name, n)
		}
	}
	p.Run(second)
	for _, h := range p.Hosts[:5] {
		p.publish(h, order{})
	}
	if concurrent, next := predecessors(p.Hosts[9]), predecessors(p.Hosts[10]); concurrent != 5 || next != 1 {
		t.Errorf("after 5 concurrent events one named %d predecessors, and the next %d", concurrent, next)
	}
}

func TestSilentOriginsAreForgottenWithoutRepeatsOrGaps(t *testing.T) {
	p := newPress(t, 3, Config{Retention: disseminate.Retention{Age: 20 * second, Bytes: 1 << 20}})
	for range 3 {
		for _, h := range p.Hosts {
			p.mustPublish(h, order{})
		}
		p.Run(11 * minute)
		for _, h := range p.Hosts {
			if counts := h.Node().EventCounts(); counts.Origins != 0 || counts.LogBytes != 0 || counts.Pulls > 3 {
				t.Fatalf("%s is left with %+v", h.Name, counts)
			}
		}
	}
	p.agrees(second)
}

func TestRelayingNeverResetsAnEventsAge(t *testing.T) {
	p := newPress(t, 2, Config{Retention: disseminate.Retention{Age: 30 * second, Bytes: 1 << 20}})
	p.mustPublish(p.Hosts[0], order{})
	p.Run(25 * second)
	late := p.Add(1)[0]
	late.Start(p.Hosts[1].Addr)
	p.agrees(3 * second)
	p.Run(8 * second)
	if counts := late.Node().EventCounts(); counts.LogBytes != 0 {
		t.Errorf("it still keeps the event: %+v", counts)
	}
}

func TestWhatRetentionDroppedArrivesAsAGapAndBlocksNothing(t *testing.T) {
	p := newPress(t, 3, Config{Retention: disseminate.Retention{Age: time.Hour, Bytes: 64 << 10}})
	away := p.Hosts[2]
	away.Kill()
	for range 200 {
		p.mustPublish(p.Hosts[0], order{padding: 1000})
		p.Run(10 * ms)
	}
	if kept := p.Hosts[1].Node().EventCounts().LogBytes; kept > 70<<10 || kept < 56<<10 {
		t.Errorf("a log of 64 KiB has %d bytes", kept)
	}
	away.Start(p.Hosts[0].Addr)
	p.Run(5 * second)
	p.agrees(second, away)
	skip, counts := p.gaps(away)[0].Gap.Skips[0], away.Node().EventCounts()
	if skip.From != 1 || skip.Last.Seq != counts.Missed || counts.Missed+counts.Delivered != 200 || !p.has(away, p.latest) {
		t.Errorf("the gap is %+v, and the counts are %+v", skip, counts)
	}
}

func TestAbsenceLongerThanRetentionIsAGap(t *testing.T) {
	p := newPress(t, 5, Config{Retention: disseminate.Retention{Age: 20 * second, Bytes: 1 << 20}})
	stopped, apart, brief, full := p.Hosts[1], p.Hosts[2], p.Hosts[3], p.Hosts[4]
	full.DiskFull = true
	stopped.Kill()
	p.Network.Link = OneHost(apart, cut, cut)
	p.mustPublish(p.Hosts[0], order{})
	p.Run(minute)
	brief.Kill()
	p.Network.Link, full.DiskFull = nil, false
	stopped.Start(p.Hosts[0].Addr)
	brief.Start(p.Hosts[0].Addr)
	p.converges(minute)
	p.Run(7 * second)
	p.agrees(second, stopped, apart, full)
}

func TestPartitionThatOutlastsAllMemoryOfItsEventsIsOneGap(t *testing.T) {
	unlisting := swim.LAN()
	unlisting.KeepFailed = minute
	for _, timing := range []swim.Timing{swim.LAN(), unlisting} {
		p := newPress(t, 4, Config{Timing: timing, Retention: disseminate.Retention{Age: 20 * second, Bytes: 1 << 20}})
		split := func(d time.Duration) {
			p.Network.Link = Partition(func(host int) bool { return host < 2 })
			p.Run(d)
			p.Network.Link = nil
			p.converges(5 * minute)
			p.Run(5 * second)
		}
		split(15 * second)
		p.agrees(second)
		p.After(10*second, func() { p.publish(p.Hosts[0], order{}) })
		split(7 * minute)
		for _, h := range p.Hosts {
			if gaps := p.gaps(h); len(gaps) != 1 {
				t.Errorf("with failed members kept for %v, %s has %d gaps", timing.KeepFailed, h.Name, len(gaps))
			}
		}
	}
}

func TestSuspendedMemberBringsNoOldEventsBack(t *testing.T) {
	p := newPress(t, 3, Config{Retention: disseminate.Retention{Age: 20 * second, Bytes: 1 << 20}})
	p.mustPublish(p.Hosts[0], order{})
	p.Hosts[0].Pause(15 * minute)
	p.Run(16 * minute)
	p.converges(minute)
	p.mustPublish(p.Hosts[0], order{})
	p.Run(5 * second)
	if len(p.history.faults) > 0 || !p.has(p.Hosts[1], p.latest) {
		t.Errorf("its new event is missing, or there are faults: %v", p.history.faults)
	}
}

func TestSizeNeverEvictsTheOnlyCopy(t *testing.T) {
	p := newPress(t, 2, Config{Retention: disseminate.Retention{Age: time.Hour, Bytes: 64 << 10}})
	h := p.Hosts[0]
	p.Network.Link = OneHost(h, cut, cut)
	p.Run(minute)
	accepted := 0
	for ; p.outcome(h, order{padding: 1000}).err == nil; accepted++ {
		if accepted > 64 {
			t.Fatal("it took more than its log holds")
		}
	}
	if a := p.outcome(h, order{padding: 1000}); !errors.Is(a.err, disseminate.ErrBusy) || accepted < 50 {
		t.Fatalf("after %d events: %v", accepted, a.err)
	}
	p.Network.Link = nil
	p.agrees(minute)
	p.Run(2 * second)
	p.mustPublish(h, order{padding: 1000})

	p.Hosts[1].Depart(swim.Left)
	p.Run(second)
	for range 200 { // with no peer left there is nobody to wait for
		p.mustPublish(h, order{padding: 1000})
	}
}

func TestFullDiskRefusesPublishesAndCatchesUpLater(t *testing.T) {
	p := newPress(t, 4, Config{})
	h := p.Hosts[1]
	h.DiskFull = true
	for range 20 {
		if a := p.outcome(h, order{}); !errors.Is(a.err, disseminate.ErrDisk) {
			t.Fatalf("the publish ended with %v", a.err)
		}
		p.mustPublish(p.Hosts[0], order{})
		p.Run(second)
	}
	h.DiskFull = false
	p.mustPublish(h, order{})
	p.agrees(5 * second)
	p.nobodyFailed()
}

func TestHungDiskIsAFaultUntilItsWriteEnds(t *testing.T) {
	p := newPress(t, 3, Config{})
	h := p.Hosts[1]
	h.DiskDelay = 20 * second
	p.mustPublish(p.Hosts[0], order{})
	p.Run(14 * second)
	h.DiskDelay = 0
	slow := h.Node().EventCounts().LogFault
	p.Run(2 * second)
	hung := h.Node().EventCounts().LogFault
	p.agrees(5 * second)
	if ended := h.Node().EventCounts().LogFault; slow != nil || hung == nil || ended != nil {
		t.Errorf("after 14 s the fault was %v, after 16 s %v, and at the end %v", slow, hung, ended)
	}
	p.nobodyFailed()
}

func TestHeavyPublishingIsSlowedAndFailsNobody(t *testing.T) {
	for name, slow := range map[string]func(p *press){
		"slow disk":    func(p *press) { p.Hosts[0].DiskDelay = 3 * second },
		"slow network": func(p *press) { p.Network.Delay = 9 * ms },
	} {
		p := newPress(t, 3, Config{})
		slow(p)
		refused := 0
		for range 300 {
			if errors.Is(p.publish(p.Hosts[0], order{padding: 100 << 10}).err, disseminate.ErrBusy) {
				refused++
			}
			p.Run(ms)
		}
		if refused < 100 {
			t.Errorf("%s: only %d of 30 MB of publishes were refused", name, refused)
		}
		p.Run(20 * second)
		p.agrees(minute)
		p.nobodyFailed()
	}
}

func TestForeignEventStaysInOneLog(t *testing.T) {
	p := newPress(t, 3, Config{})
	p.Hosts[0].Publish(&disseminate.Publication{Foreign: "pool", Topic: "t", Count: 1, Done: func(disseminate.Receipt, error) {}})
	p.mustPublish(p.Hosts[0], order{})
	newcomer := p.Add(1)[0]
	newcomer.Start(p.Hosts[0].Addr)
	p.agrees(5 * second)
	if own, pushed, pulled := len(p.log[p.Hosts[0]]), len(p.log[p.Hosts[1]]), len(p.log[newcomer]); own != 2 || pushed != 1 || pulled != 1 {
		t.Errorf("the logs have %d, %d and %d records", own, pushed, pulled)
	}
}

func TestLeavingMemberHandsOnItsLastEvents(t *testing.T) {
	p := newPress(t, 6, Config{})
	for range 50 {
		p.mustPublish(p.Hosts[0], order{})
	}
	p.Hosts[0].Depart(swim.Left)
	p.Run(2 * second)
	if !p.has(p.Hosts[3], p.latest) {
		t.Error("its last event left with it")
	}
}
