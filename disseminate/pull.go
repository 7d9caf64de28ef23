package disseminate

import (
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// settleTimeouts is how long digests may differ, because a push is on its way, before we pull.
	settleTimeouts = 5
	// pullTimeouts is the first wait for a page, which may take a read and a handshake.
	pullTimeouts = 10
)

// Pull asks for the part of a peer's log that the sender lacks.
type Pull struct {
	Seq uint32 `cbor:"1,keyasint"`
	// Have is the sender's version vector.
	Have []EventID `cbor:"2,keyasint,omitempty"`
	// Horizon is the age past which the sender wants no news of an origin that it does not know.
	Horizon time.Duration `cbor:"3,keyasint"`
	// Small asks for a page that fits any datagram, since larger ones have not been arriving.
	Small bool `cbor:"4,keyasint,omitempty"`
	// Reunion says that a very long partition has just ended, and for how much longer to pass that on.
	Reunion time.Duration `cbor:"5,keyasint,omitempty"`
}

// Page answers a Pull with the first of those records, in the log's order.
type Page struct {
	Seq     uint32   `cbor:"1,keyasint"`
	Records []Record `cbor:"2,keyasint,omitempty"`
	More    bool     `cbor:"3,keyasint,omitempty"`
}

func (p *Page) valid() bool {
	return !slices.ContainsFunc(p.Records, func(r Record) bool { return (r.Batch != nil || r.Gap == nil) && !r.Batch.valid() })
}

// pulling is the state of our requests for missing events. One is open at a time.
type pulling struct {
	seq uint32
	// voidUpTo is the last pull whose answer we can no longer trust to follow on from our log.
	voidUpTo uint32
	// openUntil ends the wait for the latest one, and failures counts those unanswered in a row.
	openUntil swim.Time
	failures  int

	// The next goes to peer at due. If differs is set, it is the digest that is the only reason.
	due     swim.Time
	peer    swim.ID
	differs uint32
	// asked is the pair of digests behind the open pull, and futile the last pair for which a pull brought nothing.
	asked, futile [2]uint32
}

// Digest returns the fingerprint of the events on our disk.
func (e *Events) Digest() uint32 { return e.log.durable.Vector.digest(e.expiredBefore()) }

// Compare takes note of a peer's Digest.
func (e *Events) Compare(peer swim.ID, theirs uint32) {
	e.noteContact()
	if e.reunionNews() > 0 {
		e.pullWithin(0, peer)
	}
	if theirs == 0 {
		return
	}
	switch p, ours := &e.pulling, e.Digest(); {
	case ours == theirs:
		e.log.shared = e.log.durable.Position
	case p.due == swim.Never && p.futile != [2]uint32{ours, theirs}:
		e.pullWithin(settleTimeouts*e.host.Timeout(), peer)
		p.differs = theirs
	}
}

// pullWithin plans a pull, unless one is planned sooner.
func (e *Events) pullWithin(wait time.Duration, peer swim.ID) {
	p := &e.pulling
	if e.now+wait < p.due {
		p.due, p.peer, p.differs, e.stirred = e.now+wait, peer, 0, true
	}
}

func (e *Events) voidPulls() {
	p := &e.pulling
	p.voidUpTo, p.due, p.futile = p.seq, swim.Never, [2]uint32{}
}

func (e *Events) flushPull() swim.Time {
	p := &e.pulling
	if start := max(p.due, p.openUntil); e.now < start {
		return start
	}
	if !e.hasRoom() {
		return swim.Never // the end of a write stirs us
	}
	p.due, p.asked = swim.Never, [2]uint32{e.Digest(), p.differs}
	peer := e.table.Get(p.peer)
	if peer == nil || !peer.State.Status.Live() || p.differs != 0 && p.differs == p.asked[0] {
		return swim.Never
	}
	if p.openUntil != 0 {
		p.failures++
	}
	p.seq++
	pull := &Pull{Seq: p.seq, Have: e.log.accepted.ids(), Horizon: e.horizon(), Small: p.failures%3 == 2, Reunion: e.reunionNews()}
	e.host.Carry(e.host.Route(peer.Addr, eventIDSize*len(pull.Have)), EventMessage{Pull: pull})
	e.counts.Pulls++
	p.openUntil = e.now + e.backoff(pullTimeouts*e.host.Timeout(), p.failures)
	return p.openUntil
}

// onPage takes a late page too: our log has only grown since we asked.
func (e *Events) onPage(from swim.Sender, page *Page) {
	p := &e.pulling
	if page.Seq-p.voidUpTo-1 >= p.seq-p.voidUpTo {
		return
	}
	roomy := e.hasRoom()
	news := roomy && e.replay(page.Records)
	if page.Seq != p.seq {
		return
	}
	// Small pages go on for as long as they work.
	if p.openUntil = 0; !page.More || p.failures%3 != 2 {
		p.failures = 0
	}
	switch {
	case page.More || !roomy:
		p.due = swim.Never
		e.pullWithin(0, from.ID)
	case !news:
		p.futile = p.asked
	}
}
