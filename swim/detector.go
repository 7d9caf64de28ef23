package swim

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"
)

// Never is the deadline of a timer that is not set.
const Never Time = math.MaxInt64

// youngPeriods is how long after its admission a run counts as young.
const youngPeriods = 10

// Link is the network as the detector uses it. No method may call back into the detector.
type Link interface {
	// Send sends a message. A stream's fate comes back as StreamFailed or StreamClosed.
	Send(to Route, m Message)
	// Knock opens a fresh connection, reports the handshake to Knocked, and if
	// it is accepted sends the message and receives one reply.
	Knock(addr netip.AddrPort, m Message, timeout time.Duration)
	// Watch names the one stream that stays open while idle.
	Watch(addr netip.AddrPort)
	// HangUp closes the stream to an address.
	HangUp(addr netip.AddrPort)
	// ResolveSeeds asks for a call of GreetSeeds.
	ResolveSeeds()
}

// Host is everything around a detector. No method may change the detector.
type Host interface {
	Link
	// Stamp returns a new Lamport time.
	Stamp() uint64
	// Changed reports a change to the table.
	Changed(Change)
	// Push asks for news to be sent to every member at once.
	Push(*Update)
	// Greeted reports how an attempt to join ended. After Welcomed, a sync is due.
	Greeted(addr netip.AddrPort, outcome Outcome)
	// Missed says that this member has been away, and should compare all its records with a peer's.
	Missed()
	// NameTaken says that this run has lost its name to the one at an address, and must end.
	NameTaken(holder netip.AddrPort)
}

// Config is what a run starts from.
type Config struct {
	Name string
	Addr netip.AddrPort
	// Generation is above that of the previous run, if it is known.
	Generation uint64
	Entries    []Entry
	Timing     Timing
	// MaxPayload is the most bytes of updates or padding that one datagram holds.
	MaxPayload int
	// Contacts are members that an earlier run knew.
	Contacts []Contact
	Rand     *rand.Rand
}

// Detector is one member's part in SWIM. Each input is preceded by Advance.
type Detector struct {
	timing     Timing
	maxPayload int
	host       Host
	rand       *rand.Rand
	now        Time
	table      Table

	// admitted is false until the name is known to be ours. Until then this run
	// answers pings and hellos, and tells nobody of its record.
	admitted   bool
	admittedAt Time
	admitBy    Time
	// departed says that this run has announced its end.
	departed bool

	// early holds updates that overtook the ones before them.
	early []*Update

	probes  []*probe
	lastSeq uint32
	rounds  rounds
	health  health
	rtt     roundTrips
	heard   hearing
	paths   paths
	watch   watch
	joining joining
	redial  redial
	sweepAt Time
}

// New returns the detector of a run that starts now, alone.
func New(now Time, cfg Config, host Host) *Detector {
	d := &Detector{
		timing:     cfg.Timing,
		maxPayload: cfg.MaxPayload,
		host:       host,
		rand:       cfg.Rand,
		now:        now,
		table:      Table{self: IDOf(cfg.Name), goneSince: map[ID]Time{}},
		admitBy:    Never,
		lastSeq:    cfg.Rand.Uint32(),
		rounds:     rounds{waitUntil: Never, next: now + time.Duration(cfg.Rand.Int64N(int64(cfg.Timing.ProbePeriod)))},
		rtt:        roundTrips{last: map[ID]time.Duration{}},
		heard:      hearing{last: now},
		watch:      watch{due: Never},
		joining:    joining{resolveAt: now, answered: map[netip.AddrPort]ID{}},
		redial:     redial{due: Never, lost: slices.Clone(cfg.Contacts)},
		sweepAt:    Never,
	}
	self := &Member{ID: d.table.self, Name: cfg.Name, Addr: cfg.Addr, Data: Data{}.edit(cfg.Entries)}
	self.Run = Run{Generation: max(cfg.Generation, 1), Nonce: cfg.Rand.Uint32()}
	d.putStamped(self)
	return d
}

// Table returns the member table.
func (d *Detector) Table() *Table { return &d.table }

// Admitted reports whether this run takes part in gossip: its name is clear and it has not departed.
func (d *Detector) Admitted() bool { return d.admitted && !d.departed }

// young reports whether this run is too new to have slept through a removal, or to know of one.
func (d *Detector) young() bool { return d.now-d.admittedAt < youngPeriods*d.timing.ProbePeriod }

// Deadline returns the time of the next Tick.
func (d *Detector) Deadline() Time {
	if d.departed {
		return Never
	}
	deadline := min(d.rounds.next, d.rounds.waitUntil, d.redial.due, d.admitBy, d.watch.due, d.sweepAt, d.joining.deadline())
	for _, p := range d.probes {
		deadline = min(deadline, p.due)
	}
	return deadline
}

// Tick runs the timers that are due.
func (d *Detector) Tick() {
	if d.departed {
		return
	}
	if d.now >= d.admitBy {
		d.admitBy = Never
		d.admitUnlessContested()
	}
	if d.now >= d.sweepAt {
		d.sweep()
	}
	d.tickProbes()
	if d.now >= d.rounds.waitUntil {
		d.probePartner()
	}
	if d.now >= d.redial.due {
		d.redialRecent()
	}
	if d.now >= d.rounds.next {
		d.startRound(d.rounds.number + 1)
	}
	if d.now >= d.watch.due {
		d.watchSuccessor()
	}
	d.tickJoining()
}

// Receive handles a message. Its About has been passed to Learn already.
func (d *Detector) Receive(from Sender, m *Message) {
	d.heard.note(d.now, from)
	if from.Route.Via == Stream {
		d.paths.clear(from.Route.Addr, TCPBlocked)
	}
	switch {
	case m.Ping != nil:
		d.onPing(from, m)
	case d.departed: // it only answers pings, to say so
	case m.Ack != nil:
		d.onAck(from, m.Ack)
	case m.Check != nil:
		d.onCheck(from, m.Check)
	case m.Report != nil:
		d.onReport(from, m.Report)
	case m.Hello != nil:
		d.onHello(from, m.Hello)
	case m.Welcome != nil:
		d.onWelcome(from, m.Welcome)
	}
}

// put stores a record, and lets each part of the detector react.
func (d *Detector) put(m *Member, keys []string) {
	old := d.table.put(d.now, m)
	if !m.sameStanding(old) {
		d.stateChanged(old, m)
	}
	if old != nil && old.State.Status == Removed {
		old = nil
	}
	if old == nil {
		keys = Data{}.changedKeys(m.Data)
	}
	if old != nil || m.State.Status != Removed {
		d.host.Changed(Change{Old: old, New: m, Keys: keys})
	}
}

func (d *Detector) stateChanged(old, m *Member) {
	if m.ID == d.table.self {
		return
	}
	if old != nil && (old.Run != m.Run || m.State.Status != Suspect || m.State.Incarnation > old.State.Incarnation) {
		// Refuted, replaced or judged by another: there is nothing left to try.
		d.cancel(d.findProbe(m.ID, detecting))
	}
	if old != nil && old.State.Status.Live() && (!m.State.Status.Live() || old.Run.Nonce != m.Run.Nonce) {
		d.host.HangUp(old.Addr)
		d.paths.clear(old.Addr, DatagramsLost, RepliesLost, LargeDatagramsLost, TCPBlocked)
		d.watch.release(old)
	}
	if !m.State.Status.Live() {
		d.scheduleSweep(m)
	}
	if m.State.Status == Failed {
		d.redial.recent = append(d.redial.recent, m.ID)
	} else if old != nil && old.State.Status == Failed && old.Run == m.Run && m.State.Status.Live() {
		d.redialWithin(d.timing.ProbePeriod / 10) // a partition may have healed
	}
	d.reconsiderWatch()
}
