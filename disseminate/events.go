package disseminate

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

// EventMessage is what members send to spread published events. The field
// numbers are shared with Message and swim.Message, since all travel in one packet.
type EventMessage struct {
	// EventDigest rides wherever Message.Digest does. It is 0 while no event is retained.
	EventDigest uint32    `cbor:"16,keyasint,omitempty"`
	Shipment    *Shipment `cbor:"17,keyasint,omitempty"`
	// Shipped acknowledges the Shipment with this number.
	Shipped uint32 `cbor:"18,keyasint,omitempty"`
	Pull    *Pull  `cbor:"19,keyasint,omitempty"`
	Page    *Page  `cbor:"20,keyasint,omitempty"`
	// Confirm asks for Confirmed once the receiver has this event on its disk.
	Confirm   *EventID      `cbor:"21,keyasint,omitempty"`
	Confirmed *Confirmation `cbor:"22,keyasint,omitempty"`
}

// Valid reports whether a decoded message is safe to receive.
func (m *EventMessage) Valid() bool {
	return (m.Shipment == nil || !slices.ContainsFunc(m.Shipment.Cargo, func(c Cargo) bool { return !c.Batch.valid() })) &&
		(m.Page == nil || m.Page.valid())
}

// OnlyEvents reports whether the message has a packet to itself, which can then wait behind probes.
func (m *EventMessage) OnlyEvents() bool { return *m != EventMessage{EventDigest: m.EventDigest} }

// EventHost is what published events need of the node around them. No method may call back.
type EventHost interface {
	Disk
	Paths
	// Carry sends a message.
	Carry(to swim.Route, m EventMessage)
	// KnowsPeers reports whether some other member is live, or may come back.
	KnowsPeers() bool
}

// Retention bounds a log. Whichever limit is reached first applies.
type Retention struct {
	Age   time.Duration
	Bytes int64
}

// DefaultRetention is a day or 256 MiB.
func DefaultRetention() Retention { return Retention{Age: 24 * time.Hour, Bytes: 256 << 20} }

// EventConfig is what a run's events start from.
type EventConfig struct {
	// Retention defaults to DefaultRetention.
	Retention Retention
	// Recovered is what Recover found on the disk.
	Recovered Recovered
	// NoHoldBack delivers events as they arrive, so that tests can show that their checker notices.
	NoHoldBack bool
}

// Events is one member's part in spreading published events: it numbers and
// stores them, pushes them down the tree, delivers them in causal order, and
// pulls what it missed. To deliver an event is to append it to the log.
//
// Each input is preceded by Advance and followed by Flush.
type Events struct {
	table      *swim.Table
	clock      *Clock
	host       EventHost
	rand       *rand.Rand
	retention  Retention
	period     time.Duration
	maxPayload int
	noHoldBack bool

	now swim.Time
	// offset turns the driver's time into LogTime.
	offset time.Duration
	// deadline holds until an input stirs something.
	deadline swim.Time
	stirred  bool

	log      journal
	held     holdBack
	own      publisher
	relay    relay
	pulling  pulling
	serving  serving
	absence  absence
	confirms confirms
	counts   EventCounts
}

// EventCounts is an account of a run's published events.
type EventCounts struct {
	// Published, Delivered and Missed count events, Missed those known to be lost to gaps.
	Published, Delivered, Missed uint64
	// Refused counts publishes, and Pulls the requests for missing events.
	Refused, Pulls uint64
	// Held counts the batches that wait for a predecessor, and Origins the entries of the version vector.
	Held, Origins int
	LogBytes      int64
	// LogFault is why the log takes no writes, or nil.
	LogFault error
}

// NewEvents returns the events of a run that starts now.
func NewEvents(now swim.Time, cfg EventConfig, member swim.Config, table *swim.Table, clock *Clock, host EventHost) *Events {
	e := &Events{
		table: table, clock: clock, host: host, rand: member.Rand,
		retention: cmp.Or(cfg.Retention, DefaultRetention()), period: member.Timing.ProbePeriod, maxPayload: member.MaxPayload, noHoldBack: cfg.NoHoldBack,
		now: now, offset: cfg.Recovered.now - now, deadline: now,
		log: newJournal(now, cfg.Recovered),
		own: publisher{keys: cfg.Recovered.keys},
	}
	e.relay.fanout = fanout[datedBatch]{table: table, paths: host, courier: batchCourier{e}, maxPayload: e.maxPayload}
	e.pulling = pulling{seq: table.Self().Run.Nonce, due: swim.Never}
	e.pulling.voidUpTo = e.pulling.seq
	return e
}

// Advance sets the time.
func (e *Events) Advance(now swim.Time) { e.now = now }

// Deadline returns when Flush must next be called.
func (e *Events) Deadline() swim.Time { return e.deadline }

// Flush does whatever the last input or the time has made possible.
func (e *Events) Flush() {
	if !e.stirred && e.now < e.deadline {
		return
	}
	// Each step returns when it is next due. A step makes work only for those after it.
	e.deadline = min(e.flushBlocked(), e.flushHeld(), e.flushLog(), e.flushRelay(), e.flushConfirms(), e.flushPull())
	e.stirred = false
}

// Receive handles a message that is OnlyEvents.
func (e *Events) Receive(from swim.Sender, m *EventMessage) {
	e.stirred = true
	switch {
	case m.Shipment != nil:
		e.onShipment(from, m.Shipment)
	case m.Shipped != 0:
		e.onShipped(from.ID, m.Shipped)
	case m.Pull != nil:
		e.onPull(from, m.Pull)
	case m.Page != nil:
		e.onPage(from, m.Page)
	case m.Confirm != nil:
		e.onConfirm(from, *m.Confirm)
	case m.Confirmed != nil:
		e.onConfirmed(from.ID, m.Confirmed)
	}
}

// Counts returns the account so far.
func (e *Events) Counts() EventCounts {
	counts := e.counts
	counts.Held, counts.Origins = e.held.count, len(e.log.durable.Vector)
	counts.LogBytes, counts.LogFault = e.log.bytes, e.log.fault
	return counts
}

func (e *Events) logTime() LogTime { return e.now + e.offset }

// minAfterlife is well above the time that a packet can spend on its way, which an event's age leaves out.
const minAfterlife = 10 * time.Minute

// afterlife is how long an origin is remembered once its last event has expired.
func (e *Events) afterlife() time.Duration { return max(e.retention.Age, minAfterlife) }

func (e *Events) expiredBefore() LogTime   { return e.logTime() - e.retention.Age }
func (e *Events) forgottenBefore() LogTime { return e.expiredBefore() - e.afterlife() }

// horizon is the age past which news of an unknown origin is ignored. It comes
// well before we forget one, so nothing is taken twice.
func (e *Events) horizon() time.Duration { return e.retention.Age + e.afterlife()/2 }

// backoff is a wait that doubles with each try, up to a period.
func (e *Events) backoff(first time.Duration, tries int) time.Duration {
	return min(first<<min(tries, 16), max(e.period, first))
}
