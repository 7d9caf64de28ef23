package disseminate

import (
	"cmp"
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// window is how many pushes to one child may await their acks. Behind them changes are batched.
	window = 2
	// triesBeforeBypass unanswered tries make us cover the child's arc through its heir.
	triesBeforeBypass = 2
	// datagramTries are followed by one on a stream. What is still unacknowledged is left to repair.
	datagramTries = 6
	// streamWait is the time allowed for a push that may need a handshake, in timeouts.
	streamWait = 25
	// maxStreamBatch bounds the bytes of one push on a stream.
	maxStreamBatch = 256 << 10
	parcelOverhead = 12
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

// Pusher sends each change down a tree as soon as it is seen. Every hop is
// acknowledged, resent, and routed round a silent child.
type Pusher struct {
	table      *swim.Table
	net        Network
	maxPayload int
	links      []*link // only those with work to do
	lastSeq    uint32
	// seen holds the latest pushes received, so that a resend is not passed on twice.
	seen      [32]pushID
	seenCount int
	// acks counts the pushes acknowledged. stranded is our own news that went out while none was.
	acks     int
	stranded *swim.Update
}

type pushID struct {
	from  swim.ID
	nonce uint32
	seq   uint32
}

// NewPusher returns a pusher that puts at most maxPayload bytes of updates in a datagram.
func NewPusher(table *swim.Table, net Network, maxPayload int) *Pusher {
	return &Pusher{table: table, net: net, maxPayload: maxPayload}
}

// Broadcast queues an update for every live member. Flush sends it.
func (p *Pusher) Broadcast(u *swim.Update) { p.cover(Parcel{Update: u, Until: p.table.Self().ID}) }

// Tell queues an update for one member alone.
func (p *Pusher) Tell(m *swim.Member, u *swim.Update) {
	p.link(m.ID).queue(Parcel{Update: u, Until: nobody(m.ID)})
}

// Receive acknowledges a push and passes it on. It returns the parcels to learn.
func (p *Pusher) Receive(from swim.Sender, push *Push) []Parcel {
	if push.To != p.table.Self().ID {
		return nil
	}
	p.net.Spread(from.Route, Message{Pushed: push.Seq})
	id := pushID{from.ID, from.Nonce, push.Seq}
	if slices.Contains(p.seen[:], id) {
		return nil
	}
	p.seen[p.seenCount%len(p.seen)] = id
	p.seenCount++
	for _, parcel := range push.Parcels {
		p.cover(parcel)
	}
	return push.Parcels
}

// Acknowledged ends the flight of a push.
func (p *Pusher) Acknowledged(from swim.ID, seq uint32) {
	p.acks++
	for _, l := range p.links {
		if l.to == from {
			l.flights = slices.DeleteFunc(l.flights, func(f *flight) bool { return f.push.Seq == seq })
		}
	}
}

func (p *Pusher) cover(parcel Parcel) {
	for child, until := range children(p.table, parcel.Until) {
		p.hand(child, Parcel{Update: parcel.Update, Until: until})
	}
}

// hand gives a child its parcel. One that may not be there gets no duty.
func (p *Pusher) hand(child *swim.Member, parcel Parcel) {
	l := p.link(child.ID)
	if child.State.Status != swim.Alive || child.State.Shaky || l.silent() {
		p.bypass(child.ID, parcel)
		parcel.Until = nobody(child.ID)
	}
	l.queue(parcel)
}

func (p *Pusher) bypass(child swim.ID, parcel Parcel) {
	if next := heir(p.table, child, parcel.Until); next != nil {
		p.hand(next, parcel)
	}
}

func (p *Pusher) link(to swim.ID) *link {
	if i := slices.IndexFunc(p.links, func(l *link) bool { return l.to == to }); i >= 0 {
		return p.links[i]
	}
	l := &link{to: to, waiting: map[swim.ID]Parcel{}}
	p.links = append(p.links, l)
	return l
}

// Flush resends what is overdue, and sends what is queued as far as each link's window allows.
func (p *Pusher) Flush(now swim.Time) {
	for i := 0; i < len(p.links); i++ { //nolint:intrange // a bypass adds links as it goes
		if l := p.links[i]; l.ready() || l.deadline() <= now {
			p.chase(now, l)
		}
	}
	for _, l := range p.links {
		for l.ready() {
			parcels, size := l.take(p.maxPayload)
			p.lastSeq++
			f := &flight{push: &Push{To: l.to, Seq: p.lastSeq, Parcels: parcels}, size: size, acksBefore: p.acks}
			l.flights = append(l.flights, f)
			p.send(now, f)
		}
	}
	p.links = slices.DeleteFunc(p.links, func(l *link) bool { return len(l.flights) == 0 })
}

// chase deals with the flights to one child that are overdue, or all of them if it is gone.
func (p *Pusher) chase(now swim.Time, l *link) {
	child := p.table.Get(l.to)
	gone := child == nil || !child.State.Status.Live()
	for _, f := range l.flights {
		if !gone && now < f.due {
			continue
		}
		if !f.bypassed && (gone || f.tries >= triesBeforeBypass || f.size > p.maxPayload) {
			p.bypassFlight(l, f)
		}
		if f.tries == datagramTries && f.acksBefore == p.acks {
			p.strand(f)
		}
		if !gone && f.tries <= datagramTries {
			p.send(now, f)
		}
	}
	l.flights = slices.DeleteFunc(l.flights, func(f *flight) bool { return gone || now >= f.due })
	if gone {
		p.bypassWaiting(l)
		clear(l.waiting)
	}
}

// strand keeps our own news from a flight that failed while nobody else answered either.
func (p *Pusher) strand(f *flight) {
	for _, parcel := range f.push.Parcels {
		if u := parcel.Update; u.ID == p.table.Self().ID {
			p.stranded = u.Merge(cmp.Or(p.stranded, u))
		}
	}
}

// Reached says that a peer has answered a probe. What this member wrote while
// it was cut off is pushed again, and does not wait to spread by piggyback.
func (p *Pusher) Reached() {
	if p.stranded != nil {
		p.Broadcast(p.stranded)
		p.stranded = nil
	}
}

func (p *Pusher) bypassFlight(l *link, f *flight) {
	f.bypassed = true
	relieved := *f.push
	relieved.Parcels = nil
	for _, parcel := range f.push.Parcels {
		p.bypass(l.to, parcel)
		relieved.Parcels = append(relieved.Parcels, Parcel{Update: parcel.Update, Until: nobody(l.to)})
	}
	f.push = &relieved
	p.bypassWaiting(l)
}

func (p *Pusher) bypassWaiting(l *link) {
	for _, subject := range slices.Concat(l.urgent, l.ordinary) {
		if parcel, queued := l.waiting[subject]; queued {
			p.bypass(l.to, parcel)
			l.waiting[subject] = Parcel{Update: parcel.Update, Until: nobody(l.to)}
		}
	}
}

func (p *Pusher) send(now swim.Time, f *flight) {
	route := p.net.Route(p.table.Get(f.push.To).Addr, f.size)
	if f.tries == datagramTries {
		route.Via = swim.Stream
	}
	wait := p.net.Timeout()
	if route.Via == swim.Stream {
		wait = min(wait*streamWait, 5*time.Second)
	}
	f.tries++
	f.due = now + wait
	p.net.Spread(route, Message{Push: f.push})
}

// Deadline returns when Flush must next be called.
func (p *Pusher) Deadline() swim.Time {
	deadline := swim.Never
	for _, l := range p.links {
		deadline = min(deadline, l.deadline())
	}
	return deadline
}

// Pending counts the parcels that are queued or unacknowledged.
func (p *Pusher) Pending() int {
	pending := 0
	for _, l := range p.links {
		pending += len(l.waiting)
		for _, f := range l.flights {
			pending += len(f.push.Parcels)
		}
	}
	return pending
}
