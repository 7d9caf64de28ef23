package groups

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
	"github.com/swimd/swimd/swim"
)

var (
	seeds     = flag.Uint64("seeds", 6, "how many random schedules each test runs")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first one")
)

// faults says what a schedule may do besides nacks and orderly changes.
type faults struct{ deaths, crashes, partitions bool }

func TestWithNoFaultsEachEventIsHandledOnceThroughScaling(t *testing.T) { runSchedules(t, faults{}) }

func TestDeathsOfInstancesAndHostsKeepEachKeysOrder(t *testing.T) {
	runSchedules(t, faults{deaths: true, crashes: true})
}

func TestPartitionsSkipNothing(t *testing.T) {
	runSchedules(t, faults{deaths: true, crashes: true, partitions: true})
}

func runSchedules(t *testing.T, f faults) {
	count := *seeds
	if testing.Short() {
		count = min(count, 2)
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			inWorld(t, seed, func(w *world) {
				for _, complaint := range runSchedule(w, f, f, seed) {
					w.t.Error(complaint)
				}
			})
		})
	}
}

func TestTheRefereeObjectsToWhatAPartitionCauses(t *testing.T) {
	for seed := range uint64(20) {
		var complaints []string
		inWorld(t, seed, func(w *world) { complaints = runSchedule(w, faults{partitions: true}, faults{}, seed) })
		if len(complaints) > 0 {
			return
		}
	}
	t.Error("no partition ever had an event handled twice")
}

// referee sees every start and end of a handler in the whole cluster.
type referee struct {
	w       *world
	excused faults
	// calm has the instances acknowledge everything at once.
	calm atomic.Bool

	mu         sync.Mutex
	busy       map[string]*instance
	acked      map[idset.ID]bool
	complaints []string
	// settled is the first of world.sent that may have an event left to acknowledge.
	settled int
}

func (r *referee) complain(format string, args ...any) {
	if len(r.complaints) < 5 {
		r.complaints = append(r.complaints, time.Now().Format("05.000 ")+fmt.Sprintf(format, args...))
	}
}

// wanted returns the ids of a batch's events that the group must get, with their keys.
func wanted(b *disseminate.Batch) map[idset.ID]string {
	if b.Topic != "a" && b.Topic != "b.c" {
		return nil
	}
	events, _ := eventlog.Entry{Record: &disseminate.Record{Batch: b}}.Events()
	keys := map[idset.ID]string{}
	for i, e := range events {
		keys[idset.ID{Origin: b.First.Origin, Seq: b.First.Seq + uint64(i)}] = cmp.Or(e.Key, b.Topic)
	}
	return keys
}

func (r *referee) started(in *instance, item api.Item) {
	id, _ := disseminate.ParseEventID(item.ID)
	key := cmp.Or(item.Key, item.Topic)
	r.w.mu.Lock()
	history := r.w.sent
	r.w.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if other := r.busy[key]; other != nil && !other.dead() && !r.excused.partitions {
		r.complain("%s started %s while %s had the key %s", in.p.name, id, other.p.name, key)
	}
	if r.busy[key] = in; r.acked[id] && !r.excused.crashes && !r.excused.partitions {
		r.complain("%s started %s again", in.p.name, id)
	}
	own := slices.IndexFunc(history, func(s sent) bool { return s.batch.First.Origin == id.Origin && s.batch.Last().Seq >= id.Seq })
	if own < 0 || wanted(history[own].batch)[id] != key {
		r.complain("%s got %+v, which is not the group's", in.p.name, item)
		return
	}
	for i := r.settled; i <= own; i++ {
		settled := i == r.settled
		for earlier, itsKey := range wanted(history[i].batch) {
			settled = settled && r.acked[earlier]
			before := history[own].after.has(earlier) || earlier.Origin == id.Origin && earlier.Seq < id.Seq
			if itsKey == key && before && !r.acked[earlier] {
				r.complain("%s started %s before %s was acknowledged", in.p.name, id, earlier)
			}
		}
		if settled {
			r.settled++
		}
	}
}

func (r *referee) ended(in *instance, item api.Item, ack bool) {
	id, _ := disseminate.ParseEventID(item.ID)
	r.mu.Lock()
	defer r.mu.Unlock()
	if key := cmp.Or(item.Key, item.Topic); r.busy[key] == in {
		delete(r.busy, key)
	}
	r.acked[id] = r.acked[id] || ack
}

// instance is a consumer that takes a while over each event, and nacks some.
type instance struct {
	p      *process
	id     string
	killed chan struct{}
}

func (in *instance) dead() bool {
	select {
	case <-in.killed:
		return true
	default:
		return in.p.ctx.Err() != nil
	}
}

func (in *instance) run(r *referee) {
	select {
	case <-in.p.ready:
	case <-in.p.ctx.Done():
		return
	}
	c, err := in.p.Attach(in.p.ctx, Subscription{Group: "g", ID: in.id, Topics: []string{"a", "b.*"}, Window: 1 + r.w.intN(8)})
	if err != nil {
		if !errors.Is(err, ErrStopping) {
			r.w.t.Error(err)
		}
		return
	}
	defer c.Close()
	for more := true; more; {
		select {
		case <-in.killed:
			return
		case <-in.p.ctx.Done():
			return
		case <-c.Ready():
		}
		var items []api.Item
		items, more = c.Next()
		for _, item := range items {
			if !in.dead() {
				r.started(in, item)
				go in.handle(r, item)
			}
		}
	}
}

func (in *instance) handle(r *referee, item api.Item) {
	if !r.calm.Load() {
		time.Sleep(r.w.upTo(30 * time.Millisecond))
	}
	if ack := r.calm.Load() || r.w.intN(12) > 0; !in.dead() {
		r.ended(in, item, ack)
		for again := true; again && !in.dead(); {
			again = errors.Is(in.p.Settle("g", []string{item.Receipt}, ack), errDisk)
		}
	}
}

// runSchedule publishes while instances and members come and go, and then lets all settle.
func runSchedule(w *world, f, excused faults, seed uint64) []string {
	if seed%2 == 0 {
		w.room = room{keyBytes: 300, queuedBytes: 2000, maxKeys: 20, maxBytes: 1 << 20, lostRuns: 20}
	}
	r := &referee{w: w, excused: excused, busy: map[string]*instance{}, acked: map[idset.ID]bool{}}
	w.join("m0", "m1", "m2", "m3")
	var instances []*instance
	add := func(p *process) {
		in := &instance{p, strconv.Itoa(w.intN(1 << 30)), make(chan struct{})}
		instances = append(instances, in)
		go in.run(r)
	}
	for _, p := range w.running()[:3] {
		add(p) // all at once, each not knowing of the others
	}
	keys := []int{1, 5, 60}[seed%3]
	const steps = 300
	for step := range steps {
		running := w.running()
		p, batch := running[w.intN(len(running))], make([]string, 1+w.intN(3))
		for i := range batch {
			batch[i] = []string{"", "k" + strconv.Itoa(w.intN(keys))}[min(w.intN(10), 1)]
		}
		p.publish([]string{"a", "b.c", "other"}[w.intN(3)], batch...)
		time.Sleep(w.upTo(15 * time.Millisecond))
		instances = slices.DeleteFunc(instances, (*instance).dead)
		switch roll := w.intN(100); {
		case roll < 6 || len(instances) == 0:
			add(p)
		case roll < 12:
			in := instances[w.intN(len(instances))]
			if f.deaths && roll < 9 {
				close(in.killed)
			} else {
				_ = in.p.Release("g", in.id) // it may not have come as far as attaching
			}
		case roll == 12 && len(w.hosts) < 7:
			add(w.join("n" + strconv.Itoa(step))[0])
		case roll == 13:
			p.end(swim.Restarting)
			add(p.start())
		case roll == 14 && f.crashes:
			p.end(swim.Failed)
			time.Sleep(w.upTo(300 * time.Millisecond))
			p.start()
		case roll == 15 && f.crashes:
			p.broken.Store(true)
			time.AfterFunc(w.upTo(time.Second), func() { p.broken.Store(false) })
		case roll == 16 && f.partitions:
			p.setFull(true)
			time.AfterFunc(w.upTo(time.Second), func() { p.setFull(false) })
		case roll < 19 && f.partitions:
			p.cut(1 - p.side)
			time.Sleep(20 * time.Millisecond)
		case roll >= 97 && f.crashes:
			// Each is back before anyone has seen it fail.
			for range 1 + w.intN(4) {
				if p = w.running()[w.intN(len(running))]; w.intN(2) == 0 {
					p.save()
				}
				p.crash()
				time.Sleep(w.upTo(100 * time.Millisecond))
				if p = p.start(); w.intN(4) > 0 {
					add(p)
				}
				time.Sleep(w.upTo(30 * time.Millisecond))
			}
		}
		// The next change would end a stall, so there are many last ones.
		if step == steps-1 || w.intN(30) == 0 {
			r.awaitRecovery(add)
		}
	}
	return r.verdict()
}

// recovery is how long a group may take to catch up once the faults have stopped, beside the back-off that it is in.
const recovery = time.Second

// awaitRecovery ends the faults, and requires the group to catch up soon. It adds an instance only if none is left.
func (r *referee) awaitRecovery(add func(*process)) {
	w := r.w
	r.calm.Store(true)
	defer r.calm.Store(false)
	for _, p := range w.running() {
		if p.broken.Store(false); p.full.Load() {
			p.setFull(false)
		}
		if p.side != 0 {
			p.cut(0)
			time.Sleep(20 * time.Millisecond)
		}
	}
	time.Sleep(50 * time.Millisecond) // for instances that are just coming or going
	rested, staying := time.Now(), false
	for _, p := range w.running() {
		p.each(func(part *participant) {
			staying = staying || slices.ContainsFunc(part.consumers, func(c *Consumer) bool { return !c.leaving })
			for _, k := range part.keys {
				if at := time.Now().Add(firstBackoff << k.failures); at.After(rested) {
					rested = at
				}
			}
		})
	}
	if !staying {
		add(w.running()[0])
	}
	for problem := r.unfinished(); problem != ""; problem = r.unfinished() {
		if time.Since(rested) > recovery {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.complain("a stall: %s%s", problem, w.reports())
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// reports has a line for each member, with its own report and those that it counts.
func (w *world) reports() (text string) {
	for _, p := range w.running() {
		p.each(func(part *participant) {
			text += fmt.Sprintf("\n%v with %d consumers:", part.own, len(part.consumers))
			for _, r := range part.liveReports() {
				text += fmt.Sprint(" ", *r)
			}
		})
	}
	return text
}

// unfinished says what is wrong, unless no member has lag and each slot has one owner.
func (r *referee) unfinished() string {
	var owners [slots]int
	for _, p := range r.w.running() {
		if lag := p.lag(); lag > 0 {
			return fmt.Sprintf("%s has a lag of %d", p.name, lag)
		}
		p.each(func(part *participant) {
			for slot, held := range part.held {
				if held {
					owners[slot]++
				}
			}
		})
	}
	if slot := slices.IndexFunc(owners[:], func(count int) bool { return count != 1 }); slot >= 0 {
		return fmt.Sprintf("slot %d has %d owners", slot, owners[slot])
	}
	return ""
}

func (r *referee) verdict() []string {
	w := r.w
	for quiet, count := 0, -1; quiet < 3; time.Sleep(recovery / 2) {
		w.mu.Lock()
		if quiet++; len(w.sent) != count {
			quiet, count = 0, len(w.sent)
		}
		if w.mu.Unlock(); count > 20_000 {
			return []string{"the notes never stop"}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range w.sent {
		for id := range wanted(s.batch) {
			if !r.acked[id] {
				r.complain("%s was never handled", id)
			}
		}
	}
	for _, p := range w.running() {
		if g, err := p.Describe("g"); err != nil || g.Lag+uint64(g.InFlight+g.Retrying) > 0 || p.Digest() != w.running()[0].Digest() {
			r.complain("%s ends with %+v, %v", p.name, g, err)
		}
		p.each(func(part *participant) {
			if len(part.keys)+len(part.tried)+len(part.behind)+len(part.strays)+len(part.parked)+part.bytes > 0 {
				r.complain("%s still holds %d keys and %d bytes", p.name, len(part.keys), part.bytes)
			}
		})
	}
	return r.complaints
}
