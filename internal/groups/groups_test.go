package groups

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// taker is a consumer of the group g that a test works by hand.
type taker struct {
	*Consumer
	on *process
}

func (p *process) consume(window int, topics ...string) taker {
	p.w.t.Helper()
	c, err := p.Attach(p.ctx, Subscription{Group: "g", ID: strconv.Itoa(p.w.intN(1 << 30)), Topics: topics, Window: window})
	if err != nil {
		p.w.t.Fatal(err)
	}
	return taker{c, p}
}

func (p *process) define(settings api.GroupSettings) {
	p.w.t.Helper()
	if err := p.Define("g", settings); err != nil {
		p.w.t.Fatal(err)
	}
}

func (p *process) lag() uint64 {
	g, _ := p.Describe("g")
	return g.Lag
}

// take returns what arrives within a time.
func (c taker) take(wait time.Duration) (all []api.Item) {
	for time.Sleep(wait); ; {
		items, _ := c.Next()
		if all = append(all, items...); len(items) == 0 {
			return all
		}
	}
}

// one waits for a single item.
func (c taker) one() api.Item {
	c.on.w.t.Helper()
	for range 100_000 {
		if items := c.take(time.Millisecond); len(items) == 1 {
			return items[0]
		} else if len(items) > 1 {
			c.on.w.t.Fatalf("got %s", payloads(items))
		}
	}
	c.on.w.t.Fatal("nothing came")
	return api.Item{}
}

func (c taker) settle(ack bool, items ...api.Item) error {
	receipts := make([]string, len(items))
	for i, item := range items {
		receipts[i] = item.Receipt
	}
	return c.on.Settle("g", receipts, ack)
}

func (c taker) ack(items ...api.Item) {
	c.on.w.t.Helper()
	if err := c.settle(true, items...); err != nil {
		c.on.w.t.Fatal(err)
	}
}

// expect acknowledges what arrives in a second, which must be these payloads.
func (c taker) expect(want string) {
	c.on.w.t.Helper()
	items := c.take(time.Second)
	if got := payloads(items); got != want {
		c.on.w.t.Fatalf("got %q, not %q", got, want)
	}
	c.ack(items...)
}

func payloads(items []api.Item) string {
	var words []string
	for _, item := range items {
		words = append(words, string(item.Bytes())+string(item.Reason))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func numbered(count int) (keys []string) {
	for i := range count {
		keys = append(keys, strconv.Itoa(i))
	}
	return keys
}

func onOneMember(t *testing.T, test func(*testing.T, *process)) {
	inWorld(t, 1, func(w *world) { test(w.t, w.join("a")[0]) })
}

func TestAnEventWithNoKeyHasItsTopicForOne(t *testing.T) {
	onOneMember(t, func(_ *testing.T, p *process) {
		p.publish("x", "", "")
		p.publish("y", "", "x")
		c := p.consume(10, "*")
		c.expect("x/ y/")
		c.expect("x/")
		c.expect("y/x")
	})
}

func TestAStuckKeyHoldsUpNoOtherAndCostsBoundedMemory(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.room.keyBytes = 10 * eventOverhead
		p := w.join("a")[0]
		for range 50 {
			p.publish("t", slices.Repeat([]string{"stuck"}, 20)...)
		}
		c := p.consume(10, "t")
		item := c.one()
		p.publish("t", "free")
		c.expect("t/free")
		if p.each(func(part *participant) {
			if part.bytes > 2*w.room.keyBytes {
				w.t.Errorf("it holds %d bytes", part.bytes)
			}
		}); p.lag() != 1000 {
			w.t.Errorf("the lag is %d", p.lag())
		}
		for seq := uint64(1); seq < 1000; seq++ {
			if c.ack(item); item.Seq != seq {
				w.t.Fatalf("event %d came in place of %d", item.Seq, seq)
			}
			item = c.one()
		}
	})
}

func TestRetriesBackOffAndGoOnForEver(t *testing.T) {
	onOneMember(t, func(t *testing.T, p *process) {
		p.publish("t", "k", "k")
		c := p.consume(10, "t")
		item := c.one()
		for attempt, want := 2, firstBackoff; attempt < 40; attempt, want = attempt+1, min(2*want, maxBackoff) {
			failed := time.Now()
			_ = c.settle(false, item)
			time.Sleep(want - 10*time.Millisecond)
			if item = c.one(); item.Seq != 1 || item.Attempt != attempt || time.Since(failed).Round(20*time.Millisecond) != want {
				t.Fatalf("attempt %d at event %d came after %v, not %v", item.Attempt, item.Seq, time.Since(failed), want)
			}
		}
	})
}

func TestAfterItsLastAttemptAnEventIsADeadLetterAndItsKeyGoesOn(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		a, b := members[0], members[1]
		a.define(api.GroupSettings{MaxAttempts: new(3)})
		a.publish("t", "k", "k")
		first := a.consume(10, "*")
		_ = first.settle(false, first.one())
		first.one()
		first.Close()
		second := b.consume(10)
		item := second.one()
		if _ = second.settle(false, item); item.Attempt != 3 || item.Seq != 1 {
			w.t.Errorf("the next owner began with attempt %d at event %d", item.Attempt, item.Seq)
		}
		second.expect("t/k")
		second.expect("") // not its own dead letter
		undertaker, _ := a.Attach(a.ctx, Subscription{Group: "undertaker", Topics: []string{"dead-letter.*"}, Window: 1})
		if dead := (taker{undertaker, a}).one(); dead.Topic != "dead-letter.g.t" || dead.Key != "k" || *dead.Payload != "t/k" {
			w.t.Errorf("the dead letter is %+v", dead)
		}
	})
}

func TestASlowConsumerWithALongWindowNeverTimesOut(t *testing.T) {
	onOneMember(t, func(_ *testing.T, p *process) {
		p.publish("t", numbered(100)...)
		c := p.consume(100, "t")
		for _, item := range c.take(time.Second) {
			time.Sleep(api.DefaultAckTimeout * 2 / 3)
			c.ack(item)
		}
		c.expect("")
	})
}

func TestAnEventThatIsPassedOverTimesOutAndItsOldReceiptIsStale(t *testing.T) {
	onOneMember(t, func(t *testing.T, p *process) {
		p.publish("t", "forgotten", "forgotten")
		c := p.consume(10, "t")
		first := c.one()
		for range 29 {
			p.publish("t", "other")
			c.expect("t/other")
		}
		again := c.one()
		if err := c.settle(true, first); !errors.Is(err, ErrStale) || again.ID != first.ID || again.Attempt != 2 {
			t.Errorf("after %+v, the old receipt gave %v", again, err)
		}
		c.expect("")
		c.ack(again)
		c.ack(again, first)
		c.expect("t/forgotten")
	})
}

func TestALateAckCountsWhileNobodyElseHasHadTheEvent(t *testing.T) {
	onOneMember(t, func(_ *testing.T, p *process) {
		p.publish("t", "k")
		c := p.consume(10, "t")
		item := c.one()
		time.Sleep(api.DefaultAckTimeout + firstBackoff/2)
		c.ack(item)
		c.expect("")
	})
}

func TestTheKeysOfAConsumerThatHangsGoToAnother(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		hung, well := members[0].consume(100, "t"), members[1].consume(100, "t")
		time.Sleep(time.Second)
		members[0].publish("t", numbered(100)...)
		held, own := hung.take(time.Second), well.take(0)
		well.ack(own...)
		time.Sleep(api.DefaultAckTimeout)
		if well.expect(payloads(held)); len(held) == 0 {
			w.t.Error("it had no share")
		}
		_ = hung.settle(true, held...) // too late, but a sign of life
		time.Sleep(time.Second)
		members[0].publish("t", numbered(100)...)
		hung.expect(payloads(held))
	})
}

func TestAHandoverHoldsUpOnlyTheKeyOfTheEventThatIsOut(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		old := members[0].consume(10, "t")
		members[0].publish("t", "slow", "slow")
		item := old.one()
		successor := members[1].consume(10, "t")
		_ = old.on.Release("g", old.id)
		keys := numbered(10 * slots)
		neighbour := keys[slices.IndexFunc(keys, func(key string) bool { return slotOf(key) == slotOf("slow") })]
		members[0].publish("t", neighbour)
		successor.expect("t/" + neighbour)
		old.ack(item)
		successor.expect("t/slow")
		if _, more := old.Next(); more {
			w.t.Error("the old consumer's stream goes on")
		}
	})
}

func TestHandingOverALongWindowDoesNotFloodTheLog(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		old := members[0].consume(500, "t")
		members[0].publish("t", slices.Concat(numbered(500), numbered(500))...)
		items := old.take(time.Second)
		successor := members[1].consume(500, "t")
		_ = old.on.Release("g", old.id)
		for _, item := range items {
			old.ack(item)
		}
		successor.expect(payloads(items))
		w.mu.Lock()
		defer w.mu.Unlock()
		size := 0
		for _, s := range w.sent {
			size += len(s.batch.Body)
		}
		if size > 200*len(items) {
			w.t.Errorf("it took %d bytes", size)
		}
	})
}

func TestATakeoverFollowsTheFailureAtOnceAndRepeatsOnlyWhatWasOut(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b", "c")
		doomed, heir := members[0].consume(100, "t"), members[1].consume(100, "t")
		time.Sleep(time.Second)
		members[2].publish("t", numbered(100)...)
		held := doomed.take(time.Second)
		heir.ack(heir.take(0)...)
		doomed.ack(held[10:]...)
		heir.expect("")
		members[0].end(swim.Failed)
		if got := payloads(heir.take(100 * time.Millisecond)); got != payloads(held[:10]) {
			w.t.Errorf("the heir got %q", got)
		}
	})
}

func TestFirstConsumersGoOnWithoutAWitnessThatIsSilent(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		members[1].crash()
		members[0].publish("t", "k")
		c := members[0].consume(1, "t")
		c.expect("")
		time.Sleep(witnessWait)
		c.expect("t/k")
	})
}

func TestAGroupThatRetentionOvertakesGetsAGapUntilItIsAcknowledged(t *testing.T) {
	for _, amnesia := range []bool{false, true} {
		inWorld(t, 1, func(w *world) {
			p := w.join("a")[0]
			p.define(api.GroupSettings{Topics: []string{"t"}})
			p.publish("other", "k")
			p.publish("t", "k", "k")
			p.dropAll(amnesia)
			p.checkFloor()
			if amnesia {
				// No log knows of the events any more, so a member that joins now hears of them by the sync alone.
				w.hosts[0].next, w.sent = 0, nil
				p.have = clock{}
				p.events, p.notes = p.events+1, p.notes+1
				p = w.join("b")[0]
			}
			c := p.consume(10)
			gap := c.one()
			if gap.Type != api.Gap || gap.Reason != api.GapExpired || len(gap.Missed) != 1 || gap.Missed[0].FirstSeq != 2 || gap.Missed[0].LastSeq != 3 || p.lag() != 2 {
				w.t.Fatalf("got %+v, with a lag of %d", gap, p.lag())
			}
			p.publish("t", "k")
			c.expect("t/k")
			c.Close()
			c = p.consume(10)
			c.expect("expired")
			if c.expect(""); p.lag() != 0 {
				w.t.Errorf("the lag is still %d", p.lag())
			}
		})
	}
}

func TestThereIsNoGapForOtherTopicsOrForWhatExpiredBeforeTheGroupWasMade(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		a, b := members[0], members[1]
		a.publish("t", "before")
		time.Sleep(time.Second)
		b.dropAll(false) // a has yet to
		a.publish("other", "k")
		a.define(api.GroupSettings{Topics: []string{"t"}})
		a.publish("other", "k")
		time.Sleep(time.Second)
		b.dropAll(false)
		b.consume(10).expect("")
	})
}

func TestATopicThatIsAddedStartsAtItsOldestEventAndTheOthersGoOn(t *testing.T) {
	onOneMember(t, func(t *testing.T, p *process) {
		p.publish("x", "1")
		p.publish("y", "2")
		c := p.consume(10, "x")
		c.expect("x/1")
		if _, err := p.Attach(p.ctx, Subscription{Group: "g", Topics: []string{"y"}}); !errors.Is(err, ErrConflict) {
			t.Errorf("a consumer of other topics got %v", err)
		}
		p.define(api.GroupSettings{Topics: []string{"x", "y"}})
		c.expect("y/2")
		c.Close()
		p.publish("x", "3")
		c = p.consume(10, "y")
		c.expect("")
		c.Close()
		p.consume(10, "x").expect("x/3")
	})
}

func TestOfFirstConsumersWithDifferentTopicsOneIsTurnedAway(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		members[0].publish("x", numbered(20)...)
		members[0].publish("y", numbered(20)...)
		outcome := ""
		for i, c := range []taker{members[0].consume(100, "x"), members[1].consume(100, "y")} {
			items := c.take(time.Second)
			_, more := c.Next()
			if outcome += fmt.Sprint(len(items), more, " "); more && items[0].Topic != []string{"x", "y"}[i] {
				w.t.Errorf("it got %s", payloads(items))
			}
		}
		if outcome != "20 true 0 false " && outcome != "0 false 20 true " {
			w.t.Error(outcome)
		}
	})
}

func TestADeletedGroupStaysDeletedAndStartsAfresh(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		a, b := members[0], members[1]
		a.publish("t", "k")
		c := a.consume(1, "t")
		c.expect("t/k")
		if err := b.Delete(b.ctx, "g"); !errors.Is(err, ErrConflict) {
			w.t.Errorf("with a consumer, deleting gave %v", err)
		}
		stale := pagesOf(a.Groups)
		c.Close()
		if err := errors.Join(b.Delete(b.ctx, "g"), b.Merge(stale)); err != nil || len(b.List()) > 0 {
			w.t.Errorf("it left %+v, %v", b.List(), err)
		}
		b.consume(1, "t").expect("t/k")
	})
}

func TestGroupsOfPastJobsAreRememberedButNeverGoneThrough(t *testing.T) {
	disk, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close()
	onOneMember(t, func(t *testing.T, p *process) {
		var stale [][]byte
		for _, name := range numbered(api.MaxGroups + 1) {
			err := p.Define(name, api.GroupSettings{})
			page, _, _ := p.Page(p.Summary(), nil, 1<<20)
			if stale = append(stale, page); errors.Join(err, p.Delete(p.ctx, name)) != nil || len(page) > 50 || len(p.groups) > 0 {
				t.Fatalf("job %s gave %v, a sync of %d bytes, and left %d groups", name, err, len(page), len(p.groups))
			}
		}
		loaded, synced := newGroups(Config{}), newGroups(Config{})
		page, _, _ := p.Page(synced.Summary(), nil, 1<<20)
		if err := errors.Join(disk.Write(p.Changes()...), loaded.load(disk), synced.Merge([][]byte{page})); err != nil {
			t.Fatal(err)
		}
		for _, gs := range []*Groups{p.Groups, loaded, synced} {
			if err := gs.Merge(stale); err != nil || len(gs.List()) > 0 || gs.Digest() != p.Digest() {
				t.Errorf("old copies brought back %d groups (%v), or the digests differ", len(gs.List()), err)
			}
		}
	})
}

func TestAnAckThatTheDiskRefusesIsKeptAndItsKeyWaits(t *testing.T) {
	onOneMember(t, func(t *testing.T, p *process) {
		p.publish("t", "k", "k")
		c := p.consume(10, "t")
		item := c.one()
		p.broken.Store(true)
		if err := c.settle(true, item); !errors.Is(err, errDisk) || len(c.take(time.Minute)) > 0 {
			t.Errorf("the ack gave %v, or its key went on", err)
		}
		p.broken.Store(false)
		if next := c.one(); next.Seq != 2 {
			t.Errorf("then came event %d", next.Seq)
		}
	})
}

func TestTheKeysOfAMemberWithAFullDiskGoToTheOthersUntilItHasRoom(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		unlucky, other := members[0].consume(100, "t"), members[1].consume(100, "t")
		time.Sleep(time.Second)
		members[0].setFull(true)
		members[1].publish("t", numbered(100)...)
		items := other.take(time.Second)
		if other.ack(items...); len(items) != 100 {
			w.t.Errorf("the other member got %d events", len(items))
		}
		members[0].setFull(false)
		unlucky.expect("")
		members[1].publish("t", numbered(100)...)
		if a, b := len(unlucky.take(time.Second)), len(other.take(0)); a == 0 || a+b != 100 {
			w.t.Errorf("they then got %d and %d", a, b)
		}
	})
}

func TestACheckpointKeepsSettingsProgressAndFailures(t *testing.T) {
	disk, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close()
	onOneMember(t, func(t *testing.T, p *process) {
		p.define(api.GroupSettings{AckTimeout: new(api.Duration(time.Minute)), MaxAttempts: new(7)})
		p.publish("t", "done", "failed", "out")
		c := p.consume(10, "t")
		items := c.take(time.Second)
		c.ack(items[0])
		_ = c.settle(false, items[1])
		loaded := newGroups(Config{})
		if err := errors.Join(disk.Write(p.Changes()...), loaded.load(disk)); err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(loaded.List(), len(loaded.groups["g"].failures))
		if want := "[{{g [t] 1m0s 7 2 map[] 0 0} {0 0 0 0}}] 1"; got != want {
			t.Errorf("loaded %s, not %s", got, want)
		}
	})
}

func TestAnAckCountsLongAfterItsStreamClosedWhileNobodyElseHasHadTheEvent(t *testing.T) {
	onOneMember(t, func(t *testing.T, p *process) {
		p.define(api.GroupSettings{Topics: []string{"t"}})
		p.publish("t", "lost")
		p.dropAll(false)
		p.publish("t", "a", "b", "a")
		c := p.consume(10)
		items := c.take(time.Second)
		c.Close()
		time.Sleep(time.Hour)
		forged := items[1]
		if forged.Receipt += "0"; !errors.Is(c.settle(true, forged), ErrStale) {
			t.Error("a receipt that was never given has counted")
		}
		if err := c.settle(false, items...); err != nil || p.lag() != 4 {
			t.Errorf("a nack gave %v, and a lag of %d", err, p.lag())
		}
		c.ack(items...)
		c.ack(items...)
		p.consume(10).expect("t/a")
	})
}

func TestAnAckAfterItsStreamClosedIsStaleOnceAnotherHasTheEvent(t *testing.T) {
	for heir := range 2 {
		inWorld(t, 1, func(w *world) {
			members := w.join("a", "b")
			members[0].publish("t", "k")
			c := members[0].consume(10, "t")
			item := c.one()
			c.Close()
			time.Sleep(time.Second)
			members[heir].consume(10).one()
			if err := c.settle(true, item); !errors.Is(err, ErrStale) {
				w.t.Errorf("it gave %v", err)
			}
		})
	}
}

func TestAStreamThatClosesAfterAnAckMakesNoDeadLetterOfTheNextEvent(t *testing.T) {
	onOneMember(t, func(t *testing.T, p *process) {
		p.define(api.GroupSettings{MaxAttempts: new(1)})
		p.publish("t", "k", "k")
		c := p.consume(10, "t")
		c.ack(c.one())
		time.Sleep(time.Millisecond)
		c.Close()
		c = p.consume(10)
		if item := c.one(); item.Seq != 2 || item.Attempt != 2 {
			t.Errorf("got %+v", item)
		}
		c.Close()
		if time.Sleep(time.Second); p.List()[0].DeadLettered != 1 {
			t.Error("a second death left the event in the group")
		}
	})
}

func TestAnEventThatIsDoneMeanwhileBecomesNoDeadLetter(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		members[0].define(api.GroupSettings{MaxAttempts: new(1)})
		members[0].publish("t", "k")
		time.Sleep(time.Second)
		members[1].cut(1)
		time.Sleep(time.Second)
		failing, well := members[0].consume(10, "t"), members[1].consume(10, "t")
		item := failing.one()
		well.expect("t/k")
		members[1].cut(0)
		time.Sleep(time.Second)
		if err := failing.settle(false, item); err != nil || members[0].List()[0].DeadLettered > 0 {
			w.t.Errorf("the nack gave %v and %+v", err, members[0].List())
		}
	})
}

func TestAnAbandonedGroupStopsGrowingAndStillGetsItsWholeGap(t *testing.T) {
	for _, amnesia := range []bool{false, true} {
		inWorld(t, 1, func(w *world) {
			w.room.lostRuns = 20
			p := w.join("a")[0]
			p.define(api.GroupSettings{Topics: []string{"t"}})
			const rounds, pairs = 30, 10
			for range rounds {
				for range pairs {
					p.publish("other", "k")
					p.publish("t", "k")
				}
				p.dropAll(amnesia)
				if p.checkFloor(); amnesia {
					p.events++ // as a publisher does whose origin has been forgotten
				}
			}
			if size := len(pagesOf(p.Groups)[0]); size > map[bool]int{false: 200, true: 700}[amnesia] {
				w.t.Errorf("the group takes %d bytes", size)
			}
			c, missed := p.consume(10), 0
			gap := c.one()
			for _, m := range gap.Missed {
				if missed += int(m.LastSeq-m.FirstSeq)/2 + 1; m.FirstSeq != 2 {
					w.t.Errorf("it missed %+v", m)
				}
			}
			if c.ack(gap); missed != rounds*pairs || p.lag() != 0 {
				w.t.Errorf("the gap had %d events, and left a lag of %d", missed, p.lag())
			}
		})
	}
}

func TestATopicIsOneKeyHoweverItIsSpelt(t *testing.T) {
	onOneMember(t, func(_ *testing.T, p *process) {
		p.publish("Orders", "")
		p.publish("orders", "")
		c := p.consume(10, "orders")
		c.expect("Orders/")
		c.expect("orders/")
	})
}

func TestAFirstConsumerWaitsForWitnessesWhileItsLogIsCatchingUp(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		a, b := members[0], members[1]
		a.publish("t", numbered(20)...)
		time.Sleep(time.Second)
		b.hold(true)
		first, second := a.consume(100, "t"), b.consume(100, "t")
		for seq := range uint64(5) {
			old := &disseminate.Batch{First: idset.ID{Origin: 1, Seq: seq + 1}, Count: 1, Topic: "other"}
			b.Follow([]eventlog.Entry{{Record: &disseminate.Record{Batch: old, Age: time.Hour}}})
			second.expect("")
		}
		items := first.take(0)
		first.ack(items...)
		b.hold(false)
		if second.expect(""); len(items) != 20 {
			w.t.Errorf("the other member got %d events", len(items))
		}
	})
}

func TestTheGapOfAnAbandonedGroupLeavesNoLagOnAMemberThatDroppedMore(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.room.lostRuns = 20
		members := w.join("a", "b")
		a, b := members[0], members[1]
		a.define(api.GroupSettings{Topics: []string{"t"}})
		for i, pairs := range []int{18, 4} {
			for range pairs {
				a.publish("other", "k")
				a.publish("t", "k")
			}
			time.Sleep(time.Second)
			members[i].dropAll(false)
			members[i].checkFloor()
		}
		c := a.consume(10)
		for range 5 {
			c.ack(c.take(time.Second)...)
		}
		if c.expect(""); a.lag() != 0 || b.lag() != 0 {
			w.t.Errorf("the lags are %d and %d", a.lag(), b.lag())
		}
	})
}
