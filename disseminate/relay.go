package disseminate

import (
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// Publishes less than burstGap apart are a burst. Its first ones leave at once;
	// later ones leave ever further apart, so that each hop handles many at a time.
	// Each departure costs every member some work, so a larger cluster waits longer.
	burstGap        = 100 * time.Millisecond
	lingerPerMember = 2 * time.Millisecond
	maxLinger       = 64 * time.Millisecond
	// lingerBytes are worth sending without waiting for more.
	lingerBytes = 64 << 10
	// congestedBytes waiting for a child that does answer slow our own publishers.
	congestedBytes = 2 << 20
	// maxLaneBytes bounds what waits for one child. It pulls the rest.
	maxLaneBytes = 8 << 20
	// recentShipments is how many are remembered, so that a resend is not passed on twice.
	recentShipments = 32
)

// Cargo is a batch, and the duty to pass it on.
type Cargo struct {
	_     struct{} `cbor:",toarray"`
	Batch *Batch
	Age   time.Duration
	// Until is as in Parcel.
	Until swim.ID
}

// Shipment is the cargo for one child, in the order in which it was seen.
type Shipment struct {
	To    swim.ID `cbor:"1,keyasint"`
	Seq   uint32  `cbor:"2,keyasint"`
	Cargo []Cargo `cbor:"3,keyasint"`
}

// relay pushes batches down the same tree as Pusher does changes. Where that
// merges what waits, this queues it, pushes back, and leaves the overflow to pulls.
type relay struct {
	lanes   []*lane // only those with work to do
	lastSeq uint32
	seen    []pushID

	// lingering holds our own batches until notBefore.
	lingering      []load
	lingeringBytes int
	linger         time.Duration
	notBefore      swim.Time
}

// load is cargo that has not left yet, and so is still ageing.
type load struct {
	batch *Batch
	born  LogTime
	until swim.ID
}

func (r *relay) congested() bool {
	return slices.ContainsFunc(r.lanes, func(l *lane) bool { return !l.silent && l.bytes > congestedBytes })
}

// Unacknowledged counts the children that have yet to take some batch, and our own batches that linger.
func (e *Events) Unacknowledged() int { return len(e.relay.lanes) + len(e.relay.lingering) }

// broadcast queues one of our own batches for every live member.
func (e *Events) broadcast(b *Batch, born LogTime, urgent bool) {
	r := &e.relay
	r.lingering, r.lingeringBytes = append(r.lingering, load{b, born, e.table.Self().ID}), r.lingeringBytes+b.size()
	if urgent || r.lingeringBytes >= lingerBytes {
		r.notBefore = min(r.notBefore, e.now)
	}
}

func (e *Events) onShipment(from swim.Sender, s *Shipment) {
	r := &e.relay
	if s.To != e.table.Self().ID {
		return
	}
	e.host.Carry(from.Route, EventMessage{Shipped: s.Seq})
	id := pushID{from.ID, from.Nonce, s.Seq}
	if slices.Contains(r.seen, id) {
		return
	}
	r.seen = append(r.seen[max(len(r.seen)-recentShipments+1, 0):], id)
	held := e.held.count
	for _, cargo := range s.Cargo {
		born := e.logTime() - cargo.Age
		e.cover(load{cargo.Batch, born, cargo.Until})
		if e.hasRoom() {
			e.offer(cargo.Batch, born)
		} else {
			e.pullWithin(0, from.ID)
		}
	}
	if e.held.count > held {
		e.held.sender = from.ID
	}
}

func (e *Events) onShipped(from swim.ID, seq uint32) {
	for _, l := range e.relay.lanes {
		if l.to == from {
			l.voyages, l.silent = slices.DeleteFunc(l.voyages, func(v *voyage) bool { return v.seq == seq }), false
		}
	}
}

func (e *Events) cover(ld load) {
	for child, until := range children(e.table, ld.until) {
		e.hand(child, load{ld.batch, ld.born, until})
	}
}

func (e *Events) hand(child *swim.Member, ld load) {
	r := &e.relay
	i := slices.IndexFunc(r.lanes, func(l *lane) bool { return l.to == child.ID })
	if i < 0 {
		i, r.lanes = len(r.lanes), append(r.lanes, &lane{to: child.ID})
	}
	l := r.lanes[i]
	if child.State.Status != swim.Alive || child.State.Shaky || l.silent || l.bytes >= maxLaneBytes {
		e.relieve(child.ID, &ld)
	}
	if l.bytes < maxLaneBytes {
		l.queue, l.bytes = append(l.queue, ld), l.bytes+ld.batch.size()
	}
}

// relieve passes a child's duty to its heir.
func (e *Events) relieve(child swim.ID, ld *load) {
	if next := heir(e.table, child, ld.until); next != nil {
		e.hand(next, *ld)
	}
	ld.until = nobody(child)
}

func (e *Events) flushRelay() swim.Time {
	r := &e.relay
	deadline := e.flushLingering()
	for i := 0; i < len(r.lanes); i++ { //nolint:intrange // a bypass adds lanes as it goes
		e.chase(r.lanes[i])
	}
	for _, l := range r.lanes {
		for len(l.voyages) < window && len(l.queue) > 0 {
			e.launch(l)
		}
		for _, v := range l.voyages {
			deadline = min(deadline, v.due)
		}
	}
	r.lanes = slices.DeleteFunc(r.lanes, func(l *lane) bool { return len(l.voyages) == 0 })
	return deadline
}

func (e *Events) flushLingering() swim.Time {
	r := &e.relay
	if len(r.lingering) == 0 {
		return swim.Never
	}
	if e.now < r.notBefore {
		return r.notBefore
	}
	for _, ld := range r.lingering {
		e.cover(ld)
	}
	r.linger = min(max(2*r.linger, time.Millisecond), time.Duration(e.table.Live())*lingerPerMember, maxLinger)
	if e.now-r.notBefore >= burstGap {
		r.linger = 0
	}
	r.lingering, r.lingeringBytes, r.notBefore = nil, 0, e.now+r.linger
	return swim.Never
}
