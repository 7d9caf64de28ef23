package disseminate

import (
	"cmp"
	"time"

	"github.com/swimd/swimd/swim"
)

// Parcel is an update, and the duty to pass it on.
type Parcel struct {
	_      struct{} `cbor:",toarray"`
	Update *swim.Update
	// Until ends the arc of the ring, after the receiver, that the receiver must cover.
	Until swim.ID
}

// Push is a batch of parcels for one child.
type Push struct {
	To      swim.ID  `cbor:"1,keyasint"`
	Seq     uint32   `cbor:"2,keyasint"`
	Parcels []Parcel `cbor:"3,keyasint"`
}

// Pusher sends each change of membership down the tree as soon as it is seen.
type Pusher struct {
	table  *swim.Table
	net    Network
	fanout fanout[*swim.Update]
	// stranded is our own news that went out while no child acknowledged anything.
	stranded *swim.Update
}

// NewPusher returns a pusher that puts at most maxPayload bytes of updates in a datagram.
func NewPusher(table *swim.Table, net Network, maxPayload int) *Pusher {
	p := &Pusher{table: table, net: net}
	p.fanout = fanout[*swim.Update]{table: table, paths: net, courier: updateCourier{p}, maxPayload: maxPayload}
	return p
}

// Broadcast queues an update for every live member. Flush sends it.
func (p *Pusher) Broadcast(u *swim.Update) { p.fanout.cover(u, p.table.Self().ID) }

// Tell queues an update for one member alone.
func (p *Pusher) Tell(m *swim.Member, u *swim.Update) {
	p.fanout.hand(m, duty[*swim.Update]{u, nobody(m.ID)})
}

// Receive acknowledges a push and passes it on. It returns the parcels to learn.
func (p *Pusher) Receive(from swim.Sender, push *Push) []Parcel {
	if push.To != p.table.Self().ID {
		return nil
	}
	p.net.Spread(from.Route, Message{Pushed: push.Seq})
	if !p.fanout.firstSight(from, push.Seq) {
		return nil
	}
	for _, parcel := range push.Parcels {
		p.fanout.cover(parcel.Update, parcel.Until)
	}
	return push.Parcels
}

// Acknowledged ends the flight of a push.
func (p *Pusher) Acknowledged(from swim.ID, seq uint32) { p.fanout.acknowledged(from, seq) }

// Flush resends what is overdue, and sends what is queued as far as each child's window allows.
func (p *Pusher) Flush(now swim.Time) { p.fanout.flush(now) }

// Deadline returns when Flush must next be called.
func (p *Pusher) Deadline() swim.Time { return p.fanout.deadline() }

// Pending counts the parcels that are queued or unacknowledged.
func (p *Pusher) Pending() int {
	pending := 0
	for _, l := range p.fanout.links {
		pending += l.queue.len()
		for _, f := range l.flights {
			pending += len(f.duties)
		}
	}
	return pending
}

// Reached says that a peer has answered a probe. What this member wrote while
// it was cut off is pushed again, and does not wait to spread by piggyback.
func (p *Pusher) Reached() {
	if p.stranded != nil {
		p.Broadcast(p.stranded)
		p.stranded = nil
	}
}

// strand keeps our own news from a flight that failed while nobody else answered either.
func (p *Pusher) strand(f *flight[*swim.Update]) {
	for _, d := range f.duties {
		if u := d.item; u.ID == p.table.Self().ID {
			p.stranded = u.Merge(cmp.Or(p.stranded, u))
		}
	}
}

// updateCourier resends at a steady pace, and keeps trying a live child: what waits for it is merged, and so stays small.
type updateCourier struct{ *Pusher }

func (c updateCourier) newQueue(child swim.ID) queue[*swim.Update] { return newUpdateQueue(child) }
func (c updateCourier) room(*swim.Member) int                      { return c.fanout.maxPayload }
func (c updateCourier) patience(int) time.Duration                 { return c.net.Timeout() }
func (c updateCourier) hopeless(*flight[*swim.Update]) bool        { return false }

func (c updateCourier) transmit(route swim.Route, child swim.ID, f *flight[*swim.Update]) {
	if f.tries == datagramTries && f.acksBefore == c.fanout.acks {
		c.strand(f)
	}
	push := &Push{To: child, Seq: f.seq, Parcels: make([]Parcel, len(f.duties))}
	for i, d := range f.duties {
		push.Parcels[i] = Parcel{Update: d.item, Until: d.until}
	}
	c.net.Spread(route, Message{Push: push})
}
