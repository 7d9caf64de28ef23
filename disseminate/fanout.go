package disseminate

import (
	"net/netip"
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// window is how many flights to one child may await their acks. Behind them items are batched.
	window = 2
	// triesBeforeBypass unanswered tries make us cover the child's arc through its heir.
	triesBeforeBypass = 2
	// datagramTries are followed by at most one on a stream. What is still unacknowledged is left to repair.
	datagramTries = 6
	// streamTimeouts is the wait for a flight that may need a handshake, up to maxStreamWait.
	streamTimeouts = 25
	maxStreamWait  = 5 * time.Second
	// maxStreamBatch bounds the bytes of one message on a stream.
	maxStreamBatch = 256 << 10
)

// Paths is what the failure detector has learned of the network.
type Paths interface {
	// Route returns the best way to send this many bytes to an address.
	Route(addr netip.AddrPort, size int) swim.Route
	// Timeout returns how long to wait for a reply to a datagram.
	Timeout() time.Duration
}

// courier is all that differs between pushing membership updates and pushing events.
type courier[T any] interface {
	newQueue(child swim.ID) queue[T]
	// room returns how many bytes one flight to this child should hold.
	room(child *swim.Member) int
	// transmit puts one try of a flight on the wire. Its tries count the earlier ones.
	transmit(route swim.Route, child swim.ID, f *flight[T])
	// patience returns the wait for the ack of a datagram that follows this many tries.
	patience(tries int) time.Duration
	// hopeless reports whether an overdue flight is a reason to drop all that waits for its child.
	hopeless(f *flight[T]) bool
}

// fanout sends items down the tree. Every hop is acknowledged, resent, and routed round a silent child.
type fanout[T any] struct {
	table      *swim.Table
	paths      Paths
	courier    courier[T]
	maxPayload int

	links   []*link[T] // only those with work to do
	lastSeq uint32
	// acks counts the acks received from any child.
	acks int
	// seen is a ring of the latest flights received.
	seen      [32]flightID
	seenCount int
}

type flightID struct {
	from  swim.ID
	nonce uint32
	seq   uint32
}

// firstSight tells a flight that has just arrived from a resend, which must not be passed on again.
func (o *fanout[T]) firstSight(from swim.Sender, seq uint32) bool {
	id := flightID{from.ID, from.Nonce, seq}
	if slices.Contains(o.seen[:], id) {
		return false
	}
	o.seen[o.seenCount%len(o.seen)] = id
	o.seenCount++
	return true
}

// acknowledged ends a flight.
func (o *fanout[T]) acknowledged(child swim.ID, seq uint32) {
	o.acks++
	if l := o.findLink(child); l != nil {
		l.flights = slices.DeleteFunc(l.flights, func(f *flight[T]) bool { return f.seq == seq })
	}
}

// cover queues an item for the arc of the ring after this member and before until.
func (o *fanout[T]) cover(item T, until swim.ID) {
	for child, end := range children(o.table, until) {
		o.hand(child, duty[T]{item, end})
	}
}

// hand queues a duty for a child. One that may not be there gets the item, but no arc.
func (o *fanout[T]) hand(child *swim.Member, d duty[T]) {
	l := o.link(child.ID)
	if child.State.Status != swim.Alive || child.State.Shaky || l.silent() || l.queue.full() {
		d = o.relieve(child.ID, d)
	}
	if !l.queue.full() {
		l.queue.add(d)
	}
}

// relieve passes a child's arc to its heir, and returns what is left of the duty.
func (o *fanout[T]) relieve(child swim.ID, d duty[T]) duty[T] {
	if next := heir(o.table, child, d.until); next != nil {
		o.hand(next, d)
	}
	return duty[T]{d.item, nobody(child)}
}

func (o *fanout[T]) findLink(child swim.ID) *link[T] {
	if i := slices.IndexFunc(o.links, func(l *link[T]) bool { return l.child == child }); i >= 0 {
		return o.links[i]
	}
	return nil
}

// link returns the link to a child, which it opens if there is none.
func (o *fanout[T]) link(child swim.ID) *link[T] {
	l := o.findLink(child)
	if l == nil {
		l = &link[T]{child: child, queue: o.courier.newQueue(child)}
		o.links = append(o.links, l)
	}
	return l
}

// flush resends what is overdue, and sends what is queued as far as each link's window allows.
func (o *fanout[T]) flush(now swim.Time) {
	for i := 0; i < len(o.links); i++ { //nolint:intrange // a bypass adds links as it goes
		o.chase(now, o.links[i])
	}
	for _, l := range o.links {
		for len(l.flights) < window && l.queue.len() > 0 {
			o.launch(now, l)
		}
	}
	o.links = slices.DeleteFunc(o.links, func(l *link[T]) bool { return len(l.flights) == 0 })
}

// deadline returns when flush must next be called.
func (o *fanout[T]) deadline() swim.Time {
	deadline := swim.Never
	for _, l := range o.links {
		for _, f := range l.flights {
			deadline = min(deadline, f.due)
		}
	}
	return deadline
}

// chase resends what is overdue, goes round a child that stays silent, and in the end gives up.
func (o *fanout[T]) chase(now swim.Time, l *link[T]) {
	child := o.table.Get(l.child)
	hopeless := func(f *flight[T]) bool { return now >= f.due && o.courier.hopeless(f) }
	if child == nil || !child.State.Status.Live() || slices.ContainsFunc(l.flights, hopeless) {
		o.bypass(l, l.flights...)
		l.flights, l.queue = nil, o.courier.newQueue(l.child)
		return
	}
	for _, f := range l.flights {
		if now < f.due {
			continue
		}
		// A flight too large for one datagram has had a long wait, or costs much to repeat.
		if !f.bypassed && (f.tries >= triesBeforeBypass || f.size > o.maxPayload) {
			o.bypass(l, f)
		}
		if f.tries <= datagramTries {
			o.send(now, child, f)
		}
	}
	l.flights = slices.DeleteFunc(l.flights, func(f *flight[T]) bool { return now >= f.due }) // out of tries
}

// bypass relieves a child of the arcs in these flights, and of all those that wait behind them.
func (o *fanout[T]) bypass(l *link[T], flights ...*flight[T]) {
	for _, f := range flights {
		f.bypassed = true
		for i, d := range f.duties {
			f.duties[i] = o.relieve(l.child, d)
		}
	}
	l.queue.replace(func(d duty[T]) duty[T] { return o.relieve(l.child, d) })
}

func (o *fanout[T]) launch(now swim.Time, l *link[T]) {
	child := o.table.Get(l.child)
	o.lastSeq = max(o.lastSeq+1, 1) // an ack of 0 would be left off the wire
	f := &flight[T]{seq: o.lastSeq, acksBefore: o.acks}
	f.duties, f.size = l.queue.take(o.courier.room(child))
	l.flights = append(l.flights, f)
	o.send(now, child, f)
}

func (o *fanout[T]) send(now swim.Time, child *swim.Member, f *flight[T]) {
	route := o.paths.Route(child.Addr, f.size)
	if f.tries == datagramTries {
		route.Via = swim.Stream
	}
	o.courier.transmit(route, child.ID, f)
	wait := o.courier.patience(f.tries)
	if route.Via == swim.Stream {
		wait = min(streamTimeouts*o.paths.Timeout(), maxStreamWait)
	}
	f.tries, f.via, f.due = f.tries+1, route.Via, now+wait
}
