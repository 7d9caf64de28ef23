package groups

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
)

// retryWait follows a read or a write that failed.
const retryWait = 250 * time.Millisecond

// room bounds what one group holds in a member's memory.
type room struct {
	// A key's first event is always queued, and later ones while the key and the group are under these.
	keyBytes, queuedBytes int
	// At either of these nothing more is read, until some keys are done.
	maxKeys, maxBytes int
	// lostRuns is how many separate runs of lost events are told apart.
	lostRuns int
}

var defaultRoom = room{keyBytes: 1 << 20, queuedBytes: 16 << 20, maxKeys: 65536, maxBytes: 64 << 20, lostRuns: 16384}

// backlog reads the events of the slots that we hold from the log into their keys'
// queues. A key that has no room falls behind, and is read again when it has run
// dry. So a key that is stuck holds up no other, and costs bounded memory.
type backlog struct {
	room  room
	keys  map[string]*key
	bytes int
	// behind has the keys with events before head that are not queued, and starving those of them with none that are.
	behind, starving map[*key]bool
	// strays are keys of slots that we have given up. Each goes once its event has come back.
	strays map[*key]bool

	// head is how far the log has been read, and end how far it has events for the group.
	head, end uint64
	// rewound says that head must first be looked for, and voids a read that is under way.
	rewound bool
	// reached is the last of each origin that the head has met, or passed over as done.
	reached map[disseminate.Origin]uint64

	// The head and the keys behind it take turns, each with a reader of its own.
	reading, refilled        bool
	headReader, refillReader reader
	readAt                   time.Time
}

func newBacklog(log eventLog, room room) backlog {
	return backlog{
		room: room, keys: map[string]*key{}, behind: map[*key]bool{}, starving: map[*key]bool{}, strays: map[*key]bool{},
		reached: map[disseminate.Origin]uint64{}, headReader: log.reader(), refillReader: log.reader(),
	}
}

// rewind starts again from the first event that is not done.
func (b *backlog) rewind() { b.rewound = true }

// arrived takes note of an entry that has events for the group.
func (b *backlog) arrived(entry eventlog.Entry) {
	if b.head >= b.end {
		b.head = max(b.head, entry.Position) // nothing between is for the group
	}
	b.end = entry.End()
}

// readOn starts the next read, if a consumer would have a use for it.
func (p *participant) readOn(now time.Time) {
	if due(p.readAt, now) {
		p.readAt = time.Time{}
	}
	if p.reading || !p.readAt.IsZero() || p.bytes >= p.room.maxBytes || !slices.ContainsFunc(p.consumers, (*Consumer).hungry) {
		return
	}
	unread := p.head < p.end && len(p.keys) < p.room.maxKeys
	switch {
	case p.rewound:
		p.reading, p.rewound = true, false
		go p.seek()
	case len(p.starving) > 0 && (!unread || !p.refilled):
		from := p.head
		for k := range p.starving {
			from = min(from, k.resume)
		}
		p.reading, p.refilled = true, true
		go p.read(p.refillReader, from)
	case unread:
		p.reading, p.refilled = true, false
		go p.read(p.headReader, p.head)
	}
}

func (p *participant) seek() {
	position := p.firstOwed()
	p.after(func() {
		_, end := p.all.log.Bounds()
		p.reading, p.head, p.end = false, position, end
		clear(p.reached)
	})
}

// stretch is the outcome of one read.
type stretch struct {
	from, to uint64
	entries  []eventlog.Entry
	// events holds the decoded ones of each entry that is owed. It is nil for one that cannot be read.
	events [][]eventlog.Event
	loss   *eventlog.Loss
}

func (p *participant) read(read reader, from uint64) {
	s := stretch{from: from}
	var err error
	s.entries, s.to, s.loss, err = read(from)
	p.all.mu.Lock()
	s.entries = slices.DeleteFunc(s.entries, func(e eventlog.Entry) bool { return e.Batch == nil || !p.owes(e.Batch) })
	p.all.mu.Unlock()
	s.events = make([][]eventlog.Event, len(s.entries))
	for i, entry := range s.entries {
		if events, ok := entry.Events(); ok {
			s.events[i] = events
		}
	}
	if s.loss != nil {
		p.all.checkFloor()
	}
	p.after(func() {
		if p.reading = false; err != nil {
			p.all.logger.Warn("cannot read the event log, so a group waits", "group", p.name, "err", err)
			p.readAt = time.Now().Add(retryWait)
		} else if !p.rewound {
			p.takeIn(s)
		}
	})
}

func (p *participant) takeIn(s stretch) {
	full := map[*key]bool{}
	for i, entry := range s.entries {
		b, from, defaultKey := entry.Batch, sourceOf(entry.Batch, entry.Time), strings.ToLower(entry.Batch.Topic)
		if p.reached[b.First.Origin] = max(p.reached[b.First.Origin], b.Last().Seq); s.events[i] == nil {
			p.damaged(spanOf(b))
		}
		for n, content := range s.events[i] {
			id, position := idset.ID{Origin: b.First.Origin, Seq: b.First.Seq + uint64(n)}, entry.Position+uint64(n)
			if k := p.keyFor(cmp.Or(content.Key, defaultKey), id, s.from, position); k != nil && !full[k] {
				if !p.enqueue(k, position, &event{Event: content, id: id, lamport: b.Lamport + uint64(n), source: from}) {
					full[k] = true
				}
			}
		}
	}
	if s.loss != nil && s.loss.Next != nil {
		for _, from := range s.loss.Next.Vector {
			p.damaged(idset.Span{Origin: from.Origin, First: p.reached[from.Origin] + 1, Last: from.Seq})
		}
	}
	p.head = max(p.head, s.to)
	for k := range p.behind {
		if !full[k] && s.from <= k.resume {
			p.catchUp(k, s.to)
		}
	}
}

// keyFor returns the key of an event that is its next to be queued, in a read that began at from. For any other it returns nil.
func (p *participant) keyFor(name string, id idset.ID, from, position uint64) *key {
	k := p.keys[name]
	switch {
	case k != nil && (position < k.resume || p.strays[k]):
		return nil
	case p.behind[k] && k.resume < from, !p.behind[k] && position < p.head, p.progress.Done.Has(id):
		return nil
	case k == nil && p.held[slotOf(name)]:
		k = &key{name: name, slot: slotOf(name)}
		p.keys[name] = k
	}
	return k
}

// enqueue reports whether there was room.
func (p *participant) enqueue(k *key, position uint64, e *event) bool {
	if len(k.queue) > 0 && (k.bytes >= p.room.keyBytes || p.bytes >= p.room.queuedBytes) {
		k.resume, p.behind[k] = position, true
		return false
	}
	k.queue, k.resume = append(k.queue, e), position+1
	if k.bytes, p.bytes = k.bytes+e.size(), p.bytes+e.size(); k.state == idle {
		delete(p.starving, k)
		p.offer(k)
	}
	return true
}

// catchUp notes that a key that is behind has had all its events before a position.
func (p *participant) catchUp(k *key, position uint64) {
	if k.resume = max(k.resume, position); k.resume < p.head {
		return
	}
	delete(p.behind, k)
	if delete(p.starving, k); k.state == idle {
		p.offer(k)
	}
}
