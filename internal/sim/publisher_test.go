package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/swimd/swimd/disseminate"
)

// press is a cluster whose publishing and delivering go into a history.
type press struct {
	*world
	history *history
	current map[*Host]*process
	// log has every record that each host's log ever took.
	log         map[*Host][]*disseminate.Record
	requestedAt map[*happening]time.Duration
	// latest is the event acknowledged last, anywhere.
	latest *attempt
}

// attempt is one publish, and its outcome once it has ended.
type attempt struct {
	events  []*happening
	ended   bool
	receipt disseminate.Receipt
	err     error
}

func newPress(t *testing.T, n int, config Config) *press {
	t.Helper()
	p := &press{world: settled(t, n, config), history: newHistory(), current: map[*Host]*process{}, log: map[*Host][]*disseminate.Record{}}
	p.requestedAt = map[*happening]time.Duration{}
	p.OnDeliver = func(h *Host, r *disseminate.Record) {
		p.log[h] = append(p.log[h], r)
		if r.Batch == nil {
			p.process(h).gapped = true
			return
		}
		names, _, _ := strings.Cut(string(r.Batch.Body), "|")
		for i, name := range strings.Fields(names) {
			p.history.deliver(p.process(h), name, r.Batch.Lamport+uint64(i))
		}
	}
	p.OnWipe = func(h *Host) { delete(p.current, h) }
	return p
}

func (p *press) process(h *Host) *process {
	if p.current[h] == nil {
		p.current[h] = p.history.begin(fmt.Sprint(h.Name, "#", len(p.history.processes)))
	}
	return p.current[h]
}

// order is what to publish. The zero value is one small event.
type order struct {
	count, padding, acks int
	after                *attempt
}

func (p *press) publish(h *Host, o order) *attempt {
	a, pub := &attempt{}, &disseminate.Publication{Topic: "t", Count: uint32(max(o.count, 1)), Acks: o.acks}
	var after *happening
	if o.after != nil {
		after, pub.After = o.after.events[len(o.after.events)-1], []disseminate.EventID{o.after.receipt.ID}
	}
	for range pub.Count {
		e := p.history.request(p.process(h), after)
		p.requestedAt[e] = p.Now()
		a.events, pub.Body = append(a.events, e), fmt.Append(pub.Body, e.name, " ")
	}
	pub.Body = append(append(pub.Body, '|'), make([]byte, o.padding)...)
	pub.Done = func(receipt disseminate.Receipt, err error) {
		a.ended, a.receipt, a.err = true, receipt, err
		stored := err == nil || errors.Is(err, disseminate.ErrTooFewAcks)
		for _, e := range a.events {
			if e.acked, e.refused = stored, !stored; stored != (e.clock != nil) {
				p.history.fault(errLoss, "the publish of %s ended with %v, which is not what the disk says", e.name, err)
			}
		}
		if stored {
			p.latest = a
		}
	}
	h.Publish(pub)
	return a
}

// outcome publishes and waits for the answer.
func (p *press) outcome(h *Host, o order) *attempt {
	p.t.Helper()
	a := p.publish(h, o)
	if !p.RunUntil(ms, disseminate.Patience+second, func() bool { return a.ended }) {
		p.t.Fatalf("%s never answered a publish", h.Name)
	}
	return a
}

func (p *press) mustPublish(h *Host, o order) *attempt {
	p.t.Helper()
	a := p.outcome(h, o)
	if a.err != nil {
		p.t.Fatalf("%s: %v", h.Name, a.err)
	}
	return a
}

func (p *press) has(h *Host, a *attempt) bool { return p.process(h).delivered[a.events[0]] }

func (p *press) gaps(h *Host) []*disseminate.Record {
	return slices.DeleteFunc(slices.Clone(p.log[h]), func(r *disseminate.Record) bool { return r.Gap == nil })
}

func (p *press) losses() []error {
	var survivors []*process
	for _, h := range p.Running() {
		survivors = append(survivors, p.process(h))
	}
	return p.history.losses(survivors)
}

// verdict waits for the running members to have the same events, and returns all that is wrong with the history.
func (p *press) verdict(limit time.Duration) []error {
	p.RunUntil(min(limit/50, 100*ms), limit, func() bool { return len(p.losses()) == 0 })
	return append(p.history.faults, p.losses()...)
}

// agrees checks the history, in which gaps excuse nothing unless they are expected.
func (p *press) agrees(limit time.Duration, gapped ...*Host) {
	p.t.Helper()
	if faults := p.verdict(limit); len(faults) > 0 {
		p.t.Fatalf("%d faults, the first: %v", len(faults), faults[0])
	}
	for _, h := range p.Hosts {
		if gaps := p.gaps(h); len(gaps) > 0 != slices.Contains(gapped, h) {
			p.t.Fatalf("%s has %d gaps", h.Name, len(gaps))
		}
	}
}

// storm runs Chaos while members publish, and their disks fill, slow down and are restored from backups.
func (p *press) storm(d time.Duration) {
	end := p.Now() + d
	backups := map[*Host]func(){}
	var step func()
	step = func() {
		if p.Now() >= end {
			for _, h := range p.Hosts {
				h.DiskFull, h.DiskDelay = false, 0
			}
			return
		}
		p.After(p.upTo(oneOf(p.Cluster, ms, 20*ms, second)), step)
		switch h, dice := oneOf(p.Cluster, p.Hosts...), p.Rand.IntN(40); {
		case h.agent == nil && dice < 4 && backups[h] != nil:
			backups[h]()
			delete(backups, h)
		case h.agent == nil:
		case dice == 0:
			disk, copied := h.Disk, p.history.fork(p.process(h))
			backups[h] = func() { h.Disk, p.current[h] = disk, copied }
		case dice < 5:
			h.DiskFull, h.DiskDelay = dice == 1, oneOf(p.Cluster, 0, 0, 300*ms)
		default:
			o := order{count: p.Rand.IntN(4), padding: oneOf(p.Cluster, 0, 0, 100, 700, 5000), acks: p.Rand.IntN(3)}
			if dice < 10 {
				o.after = p.latest
			}
			p.publish(h, o)
		}
	}
	step()
	p.Chaos(d)
}
