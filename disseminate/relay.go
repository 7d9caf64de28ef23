package disseminate

import (
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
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
	fanout    fanout[datedBatch]
	lingering lingering
}

// datedBatch is a batch that has not left yet, and so is still ageing.
type datedBatch struct {
	batch *Batch
	born  LogTime
}

// congested reports whether a child that does answer is far behind.
func (r *relay) congested() bool {
	return slices.ContainsFunc(r.fanout.links, func(l *link[datedBatch]) bool {
		return !l.silent() && l.queue.(*batchQueue).bytes > congestedBytes
	})
}

// Unacknowledged counts the children that have yet to take some batch, and our own batches that linger.
func (e *Events) Unacknowledged() int {
	return len(e.relay.fanout.links) + len(e.relay.lingering.batches)
}

// broadcast queues one of our own batches for every live member.
func (e *Events) broadcast(b *Batch, born LogTime, urgent bool) {
	e.relay.lingering.add(e.now, datedBatch{b, born}, urgent)
}

func (e *Events) onShipment(from swim.Sender, s *Shipment) {
	if s.To != e.table.Self().ID {
		return
	}
	e.host.Carry(from.Route, EventMessage{Shipped: s.Seq})
	if !e.relay.fanout.firstSight(from, s.Seq) {
		return
	}
	held := e.held.count
	for _, cargo := range s.Cargo {
		born := e.logTime() - cargo.Age
		e.relay.fanout.cover(datedBatch{cargo.Batch, born}, cargo.Until)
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

func (e *Events) onShipped(from swim.ID, seq uint32) { e.relay.fanout.acknowledged(from, seq) }

func (e *Events) flushRelay() swim.Time {
	own := &e.relay.lingering
	for _, b := range own.release(e.now, e.table.Live()) {
		e.relay.fanout.cover(b, e.table.Self().ID)
	}
	e.relay.fanout.flush(e.now)
	return min(own.deadline(), e.relay.fanout.deadline())
}

// batchCourier ships large loads, and soon gives up on a child, which will pull what it lacks.
type batchCourier struct{ *Events }

func (c batchCourier) newQueue(swim.ID) queue[datedBatch] { return &batchQueue{} }

// room is all that suits a stream, or one datagram's worth where streams fail.
func (c batchCourier) room(child *swim.Member) int {
	if c.host.Route(child.Addr, maxStreamBatch).Via == swim.Datagram {
		return c.maxPayload
	}
	return maxStreamBatch
}

// patience backs off after a quick first resend, since a busy child is as likely as a lost datagram.
func (c batchCourier) patience(tries int) time.Duration { return c.backoff(c.host.Timeout(), tries) }

func (c batchCourier) hopeless(f *flight[datedBatch]) bool {
	return f.via == swim.Stream || f.tries == datagramTries
}

func (c batchCourier) transmit(route swim.Route, child swim.ID, f *flight[datedBatch]) {
	s := &Shipment{To: child, Seq: f.seq, Cargo: make([]Cargo, len(f.duties))}
	for i, d := range f.duties {
		s.Cargo[i] = Cargo{Batch: d.item.batch, Age: c.logTime() - d.item.born, Until: d.until}
	}
	c.host.Carry(route, EventMessage{Shipment: s})
}
