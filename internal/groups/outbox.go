package groups

import (
	"slices"
	"strings"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
)

// smallCluster is the most members among which acknowledgements are pushed at
// once. In a larger one they travel together as a burst of events does, since each costs every member a write.
const smallCluster = 32

// outbox writes this member's notes, one at a time. All that is settled
// meanwhile shares the next, and a key goes on only once its note is on the disk.
type outbox struct {
	next pending
	// writing is the note under way, or nil. flushAt holds off the one after a failure.
	writing *pending
	flushAt time.Time
	// sent is our last report that is on the disk, and reportAt when one that has been put off is due.
	sent             report
	sentAt, reportAt time.Time
}

// pending is what one note is to say.
type pending struct {
	// done are acknowledged, and dead are too once they have been published as dead letters.
	done, dead []*key
	// late are acknowledged by lapsed receipts, and so have no key.
	late     idset.Set
	failures []failure
	// start is set when a consumer has changed the topics.
	start   *idset.Set
	waiters []chan<- error
}

func (n *pending) empty() bool {
	return len(n.done)+len(n.dead)+len(n.failures) == 0 && n.late.IsZero() && n.start == nil
}

func (n *pending) finish(err error) {
	for _, waiter := range n.waiters {
		waiter <- err
	}
	n.waiters = nil
}

func (p *participant) finish(k *key) {
	if k.state, p.next.done = settling, append(p.next.done, k); k != p.gaps.key {
		p.counts.Acknowledged++
	}
}

func (p *participant) bury(k *key) {
	k.state, p.next.dead = settling, append(p.next.dead, k)
	p.counts.DeadLettered++
}

// written returns a channel that yields once all that has been settled so far is on the disk, or has failed to get there.
func (p *participant) written() <-chan error {
	outcome := make(chan error, 1)
	switch {
	case !p.next.empty():
		p.next.waiters = append(p.next.waiters, outcome)
	case p.writing != nil:
		p.writing.waiters = append(p.writing.waiters, outcome)
	default:
		outcome <- nil
	}
	return outcome
}

// flush starts the next note, if there is anything to say.
func (p *participant) flush(now time.Time) {
	if due(p.flushAt, now) {
		p.flushAt = time.Time{}
	}
	if p.reportAt = (time.Time{}); p.writing != nil || !p.flushAt.IsZero() {
		return
	}
	r := p.change()
	if p.reportDue(now) {
		p.own.Seq++
		r.Reports = []report{p.own}
	} else if p.next.empty() {
		return
	}
	note := p.next
	p.writing, p.next, r.Failures = &note, pending{}, note.failures
	r.Acked.Union(note.late)
	if note.start != nil {
		r.Definition.Topics = p.Topics
		r.Acked.Union(*note.start)
	}
	var dead []*event
	for _, k := range note.dead {
		dead = append(dead, k.queue[0])
	}
	ids := make([]idset.ID, 0, len(note.done)+len(note.dead))
	for _, k := range slices.Concat(note.done, note.dead) {
		if e := k.queue[0]; e.gap != nil {
			r.Acked.Union(e.gap.ids)
		} else {
			ids = append(ids, e.id)
		}
	}
	r.Acked.Union(idset.Of(ids))
	go p.write(r, dead)
}

func (p *participant) write(r *record, dead []*event) {
	buried, err := p.all.publishDead(p.name, dead)
	if err == nil {
		err = p.all.commit(r)
	}
	p.after(func() {
		note := p.writing
		p.writing, note.done, note.dead = nil, append(note.done, note.dead[:buried]...), note.dead[buried:]
		if note.finish(err); err != nil {
			p.writeAgain(note)
			return
		}
		if len(r.Reports) > 0 {
			p.sent, p.sentAt = r.Reports[0], time.Now()
		}
		for _, k := range note.done {
			p.pop(k)
			p.offer(k)
		}
	})
}

func (p *participant) writeAgain(note *pending) {
	n := &p.next
	n.done, n.dead = append(note.done, n.done...), append(note.dead, n.dead...)
	n.late.Union(note.late)
	if n.start == nil {
		n.start = note.start
	}
	// It may have been written all the same, so the next report must go whatever it says.
	p.sent.View, p.flushAt = ^p.own.View, time.Now().Add(retryWait)
}

// publishDead publishes dead letters, neighbours with one topic together. It returns how many it has.
func (gs *Groups) publishDead(group string, dead []*event) (published int, _ error) {
	for published < len(dead) {
		var batch []eventlog.Event
		topic, size := dead[published].source.topic, 0
		for _, e := range dead[published:] {
			if size += e.size(); e.source.topic != topic || len(batch) > 0 && size > api.MaxBatchBytes {
				break
			}
			batch = append(batch, e.Event)
		}
		topic = api.DeadLetters + group + "." + topic
		topic = strings.ToValidUTF8(topic[:min(len(topic), api.MaxName)], "")
		if _, err := gs.publisher.Publish(disseminate.Publication{Topic: topic, Count: uint32(len(batch)), Body: eventlog.Pack(batch)}); err != nil {
			return published, err
		}
		published += len(batch)
	}
	return published, nil
}
