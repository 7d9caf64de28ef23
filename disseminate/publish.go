package disseminate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// Patience is how long a publish waits for the events that it comes after, and for its acks.
	Patience = 10 * time.Second
	// stuckAfter is how long one write may take before publishes are turned away.
	stuckAfter = 2 * time.Second
)

// Why a publish can fail. Only after ErrTooFewAcks has the event been published.
// The others give only the cause, since a batch may be a note: the caller says what was not done.
var (
	ErrBusy          = errors.New("the agent cannot keep up")
	ErrDisk          = errors.New("the disk refused the write")
	ErrKeyReused     = errors.New("that idempotency key was used for other events")
	ErrNotDelivered  = errors.New("the event that it must follow has not arrived")
	ErrTooFewMembers = errors.New("too few members are live")
	ErrTooFewAcks    = errors.New("published, but not confirmed by enough members")
)

// Publication is a request to publish one batch.
type Publication struct {
	Topic string
	Count uint32
	Body  []byte
	// Key, if set, makes a repeat return the first one's receipt.
	Key *Key
	// After names events that must be delivered here first, and so everywhere.
	After []EventID
	// Acks is how many members, this one included, must have the batch on disk.
	Acks int
	// Foreign, if set, names a publisher outside the cluster. The batch then stays in this member's log.
	Foreign string
	// Note makes the batch a note. Urgent sends it on at once, even in a burst.
	Note, Urgent bool
	// Done is called once. It may not block, or call back.
	Done func(Receipt, error)

	deadline swim.Time
}

// Receipt describes a batch that has been published, by its last event.
type Receipt struct {
	ID      EventID
	Member  string
	Lamport uint64
	Count   uint32
	// Repeat says that an earlier request with the same key published it.
	Repeat bool
}

func receiptOf(b *Batch) Receipt {
	return Receipt{ID: b.Last(), Member: b.Member, Lamport: b.lastStamp(), Count: b.Count}
}

// publisher is the state of this member's own publishing.
type publisher struct {
	eventOrigin, noteOrigin Origin
	keys                    keys
	// blocked wait for their After, and unwritten for the disk, in the log's order.
	blocked   []*Publication
	unwritten []unwritten
}

type unwritten struct {
	record *Record
	// requests holds the first one, and any repeats of it.
	requests []*Publication
}

// Publish starts a publication.
func (e *Events) Publish(p *Publication) {
	p.deadline, e.stirred = e.now+Patience, true
	if !e.tryPublish(p) {
		e.own.blocked = append(e.own.blocked, p)
	}
}

// tryPublish reports false if the publication has to wait for its After.
func (e *Events) tryPublish(p *Publication) bool {
	if e.repeat(p) {
		return true
	}
	if err := e.admit(p); err != nil {
		e.refuse(p, err)
		return true
	}
	missing := slices.IndexFunc(p.After, func(id EventID) bool { return !e.log.accepted.covers(id) })
	switch {
	case missing < 0:
		record := e.compose(p)
		e.own.unwritten = append(e.own.unwritten, unwritten{record, []*Publication{p}})
		e.append(record)
	case e.now >= p.deadline:
		e.refuse(p, fmt.Errorf("%w: %s did not reach this member in %v; check the id, and that it is within retention", ErrNotDelivered, p.After[missing], Patience))
	default:
		return false
	}
	return true
}

func (e *Events) flushBlocked() swim.Time {
	if e.own.blocked = slices.DeleteFunc(e.own.blocked, e.tryPublish); len(e.own.blocked) == 0 {
		return swim.Never
	}
	return e.own.blocked[0].deadline
}

func (e *Events) admit(p *Publication) error {
	j := &e.log
	switch pinned := j.pinnedBytes(); {
	case p.Acks > e.table.Live():
		return fmt.Errorf("%w: acks is %d, and the cluster has %d; ask for fewer, or bring members back", ErrTooFewMembers, p.Acks, e.table.Live())
	case j.backlogBytes >= maxBacklog || j.writing != nil && e.now-j.writingSince > stuckAfter:
		return fmt.Errorf("%w: its disk is behind; try again shortly", ErrBusy)
	case e.relay.congested():
		return fmt.Errorf("%w: its peers are behind; try again shortly", ErrBusy)
	case pinned > 0 && pinned+int64(j.backlogBytes+len(p.Body)) > e.retention.Bytes && e.host.KnowsPeers():
		e.share()
		return fmt.Errorf("%w: its log is at the limit of %d bytes, with events that no other member has yet; bring a peer back, or forget those that are gone",
			ErrBusy, e.retention.Bytes)
	}
	return nil
}

func (e *Events) refuse(p *Publication, err error) {
	if !p.Note {
		e.counts.Refused++
	}
	p.Done(Receipt{}, err)
}

func (e *Events) refuseUnwritten(err error) {
	for _, u := range e.own.unwritten {
		for _, p := range u.requests {
			e.refuse(p, err)
		}
	}
	e.own.unwritten = nil
}

// compose numbers and stamps a publication.
func (e *Events) compose(p *Publication) *Record {
	b := &Batch{Count: p.Count, Lamport: e.clock.Tick(), Topic: p.Topic, Body: p.Body}
	e.clock.Witness(b.lastStamp())
	if p.Foreign != "" {
		b.First, b.Member = EventID{Origin: localOrigin, Seq: e.log.position + 1}, p.Foreign
		return &Record{Batch: b, At: e.logTime()}
	}
	vector, origin := e.log.accepted, &e.own.eventOrigin
	if p.Note {
		origin = &e.own.noteOrigin
	}
	own := vector.get(*origin)
	if own.Seq == 0 || own.Born < e.expiredBefore() {
		// Peers will soon have forgotten a silent origin, and would take its next number for a gap.
		*origin, own = e.newOrigin(p.Note), Source{}
	}
	b.First, b.Member = EventID{Origin: *origin, Seq: own.Seq + 1}, e.table.Self().Name
	recent := e.logTime() - e.horizon()
	b.After = vector.heads(*origin, recent)
	for _, id := range p.After {
		// The heads stand for all that we delivered, but not for what we skipped.
		if source := vector.get(id.Origin); id.Seq <= source.Skipped && source.Born >= recent {
			b.After = append(b.After, id)
		}
	}
	return &Record{Batch: b, At: e.logTime(), Own: true, Key: p.Key}
}

// published sends on a record that has become durable, if it is ours.
func (e *Events) published(r *Record) {
	if len(e.own.unwritten) == 0 || e.own.unwritten[0].record != r {
		return
	}
	requests := e.own.unwritten[0].requests
	e.own.unwritten[0], e.own.unwritten = unwritten{}, e.own.unwritten[1:]
	if r.Own {
		if !r.IsNote() {
			e.counts.Published += r.Len()
		}
		e.own.keys.remember(r)
		e.broadcast(r.Batch, r.born(), requests[0].Urgent || requests[0].Acks > 1)
		if e.log.bytes > e.retention.Bytes/2 && e.log.pinnedBytes() > e.retention.Bytes/4 {
			e.share()
		}
	}
	for i, p := range requests {
		receipt := receiptOf(r.Batch)
		receipt.Repeat = i > 0
		e.acknowledge(p, receipt)
	}
}

// acknowledge answers a publication that is on our disk, once it is on enough others.
func (e *Events) acknowledge(p *Publication, receipt Receipt) {
	if p.Acks <= 1 {
		p.Done(receipt, nil)
		return
	}
	e.await(&wait{id: receipt.ID, need: p.Acks - 1, deadline: p.deadline, done: func(confirmed int) {
		var err error
		if confirmed < p.Acks-1 {
			err = fmt.Errorf("%w: after %v, %s is on the disks of %d of the %d asked for; it will go on spreading, and a retry with the same idempotency key waits again",
				ErrTooFewAcks, Patience, receipt.ID, confirmed+1, p.Acks)
		}
		p.Done(receipt, err)
	}})
}
