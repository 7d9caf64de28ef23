package groups

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// miss has a host go without the batches that another has and it lacks.
func (h *host) miss(other *host) {
	h.w.mu.Lock()
	defer h.w.mu.Unlock()
	h.have = maps.Clone(other.have)
}

func TestAMemberThatHearsLateOfAGroupOwesItOnlyItsOwnTopics(t *testing.T) {
	for topic, want := range map[string]string{"other": "", "t": "expired"} {
		inWorld(t, 1, func(w *world) {
			members := w.join("a", "b", "c")
			a, b, companion := members[0], members[1], members[2]
			a.publish(topic, "k")
			time.Sleep(time.Second)
			b.cut(1)
			companion.cut(1)
			a.define(api.GroupSettings{Topics: []string{"t"}})
			time.Sleep(newsAge)
			a.dropUpTo(1)
			b.dropAll(false)
			companion.dropAll(false)
			b.cut(0)
			companion.cut(0)
			time.Sleep(50 * time.Millisecond)
			b.pull(companion) // which knows no better
			c := b.consume(10)
			time.Sleep(2 * time.Second)
			if c.expect(want); b.lag() != 0 {
				w.t.Errorf("the lag is %d", b.lag())
			}
		})
	}
}

func TestAMemberThatHearsLateOfAGroupAndIsLeftAloneStillGetsItsGap(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		a, b := members[0], members[1]
		b.cut(1)
		a.define(api.GroupSettings{Topics: []string{"t"}})
		b.publish("t", "k")
		time.Sleep(newsAge)
		b.dropAll(false)
		b.cut(0)
		time.Sleep(50 * time.Millisecond)
		b.cut(1)
		if item := b.consume(10).one(); item.Type != api.Gap {
			w.t.Errorf("got %+v", item)
		}
	})
}

func TestAMemberThatWasAwayBeyondTheLogsMemoryReportsOnlyWhatNobodyHandled(t *testing.T) {
	for _, handled := range []bool{true, false} {
		inWorld(t, 1, func(w *world) {
			members := w.join("a", "b")
			a, b := members[0], members[1]
			a.define(api.GroupSettings{Topics: []string{"t"}})
			a.publish("t", "k")
			time.Sleep(time.Second)
			b.save()
			b.end(swim.Failed)
			want := "expired"
			if handled {
				c := a.consume(10)
				c.expect("t/k")
				c.Close()
				want = ""
			}
			for range 3 {
				time.Sleep(time.Second)
				a.dropAll(true)
				a.checkFloor()
				a.events++
				a.publish("other", "k")
			}
			b.dropAll(true)
			b.miss(a.host)
			b = b.start()
			time.Sleep(2 * time.Second)
			b.consume(10).expect(want)
			if a.consume(10).expect(""); a.lag()+b.lag() != 0 {
				w.t.Errorf("the lags are %d and %d", a.lag(), b.lag())
			}
		})
	}
}

func TestWhatIsKeptOfForgottenOriginsIsBoundedAndSurvivesARestart(t *testing.T) {
	disk, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close()
	onOneMember(t, func(t *testing.T, p *process) {
		p.define(api.GroupSettings{Topics: []string{"t"}})
		forgetOne := func() {
			p.events++
			p.publish("other", "k")
			p.dropAll(true)
			p.checkFloor()
		}
		for range 2 * pastOrigins {
			forgetOne()
		}
		if err := disk.Write(p.Changes()...); err != nil {
			t.Fatal(err)
		}
		p.crash()
		p = p.start()
		if err := p.load(disk); err != nil {
			t.Fatal(err)
		}
		forgetOne()
		p.mu.Lock()
		defer p.mu.Unlock()
		if kept := p.groups["g"].progress.Done.Len(); kept != pastOrigins {
			t.Errorf("it keeps %d", kept)
		}
	})
}

func TestAReportThatNeverCameByNoteHoldsUpNoHandover(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		a, b := members[0], members[1]
		old := a.consume(10, "t")
		a.publish("t", "k", "k")
		item := old.one()
		successor := b.consume(10, "t")
		_ = a.Release("g", old.id)
		successor.expect("")
		b.hold(true)
		old.ack(item)
		time.Sleep(100 * time.Millisecond)
		b.miss(a.host)
		b.hold(false)
		time.Sleep(time.Second)
		successor.expect("t/k")
	})
}

func TestARestartAndASyncWithAPeerThatLagsBringBackNoOldReport(t *testing.T) {
	disk, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close()
	inWorld(t, 1, func(w *world) {
		members := w.join("a", "b")
		a, b := members[0], members[1]
		c := a.consume(10, "t")
		time.Sleep(time.Second)
		stale := pagesOf(a.Groups)
		c.Close()
		time.Sleep(time.Second)
		restarted := newGroups(Config{})
		restarted.members.add(a.Groups.run(), false)
		if err := errors.Join(disk.Write(b.Changes()...), restarted.load(disk), restarted.Merge(stale)); err != nil {
			w.t.Fatal(err)
		}
		if consumers := restarted.List()[0].Consumers; len(consumers) > 0 {
			w.t.Errorf("a handover would wait for %v", consumers)
		}
	})
}
