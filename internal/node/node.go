// Package node joins the failure detector and dissemination into one state
// machine. Inputs are method calls that carry the time; effects are calls on
// the Driver. It does no I/O, starts no goroutine and reads no clock, so the
// agent and the simulator run the same code.
package node

import (
	"net/netip"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

// Timeouts that every driver keeps to.
const (
	// DialTimeout bounds the opening of a stream, handshakes included.
	DialTimeout = 3 * time.Second
	// IdleTimeout is how long a stream that is not watched stays open unused.
	IdleTimeout = 30 * time.Second
	// DepartTimeout bounds the wait for a departure to be acknowledged.
	DepartTimeout = time.Second
)

// Driver carries out a node's effects. No method may block, or call back into
// the node. Those that swim.Host has too mean the same as there.
type Driver interface {
	disseminate.Disk
	Send(to swim.Route, p *Packet)
	Knock(addr netip.AddrPort, p *Packet, timeout time.Duration)
	Watch(addr netip.AddrPort)
	HangUp(addr netip.AddrPort)
	ResolveSeeds()
	Changed(swim.Change)
	Greeted(addr netip.AddrPort, outcome swim.Outcome)
	// Synced says that a sync has brought in a cluster's whole table.
	Synced()
	NameTaken(holder netip.AddrPort)
}

// Config is what a node starts from.
type Config struct {
	swim.Config
	// Memory is what the previous run left. It fills in Generation and Contacts.
	Memory Memory
	Events disseminate.EventConfig
	// PiggybackOnly switches off push and repair, so that tests can show that infection alone converges.
	PiggybackOnly bool
}

// Node is one member's protocol. It is not safe for concurrent use.
type Node struct {
	// StateDigest is the driver's to set. It goes out with the node's own digests.
	StateDigest uint32

	driver        Driver
	period        time.Duration
	piggybackOnly bool
	now           swim.Time
	clock         disseminate.Clock
	detector      *swim.Detector
	table         *swim.Table
	piggyback     *disseminate.Piggyback
	pusher        *disseminate.Pusher
	repair        *disseminate.Repair
	syncer        *disseminate.Syncer
	events        *disseminate.Events
	join          join
	// answering is the packet being received, and spared says that its digest was ours.
	answering *Packet
	spared    bool
}

// New returns the node of a run that starts now.
func New(now swim.Time, cfg Config, driver Driver) *Node {
	n := &Node{
		driver:        driver,
		period:        cfg.Timing.ProbePeriod,
		piggybackOnly: cfg.PiggybackOnly,
		now:           now,
		clock:         disseminate.Clock(max(cfg.Memory.Lamport, cfg.Events.Recovered.Lamport())),
		repair:        disseminate.NewRepair(cfg.Timing.ProbePeriod),
		join:          join{due: swim.Never},
	}
	cfg.Generation, cfg.Contacts = cfg.Memory.Generation+1, cfg.Memory.Contacts
	n.detector = swim.New(now, cfg.Config, host{n})
	n.table = n.detector.Table()
	n.piggyback = disseminate.NewPiggyback(n.table, cfg.MaxPayload)
	n.pusher = disseminate.NewPusher(n.table, host{n}, cfg.MaxPayload)
	n.syncer = disseminate.NewSyncer(n.table, host{n}, cfg.MaxPayload)
	n.events = disseminate.NewEvents(now, cfg.Events, cfg.Config, n.table, &n.clock, host{n})
	if len(cfg.Memory.Members) > 0 {
		n.restore(cfg.Memory.Members)
	}
	return n
}

// Table returns the member table, to read.
func (n *Node) Table() *swim.Table { return n.table }

// Detector returns the failure detector, to read. Inputs go through Do.
func (n *Node) Detector() *swim.Detector { return n.detector }

// Lamport returns the time on the Lamport clock.
func (n *Node) Lamport() uint64 { return uint64(n.clock) }

// EventCounts returns the account of this run's published events.
func (n *Node) EventCounts() disseminate.EventCounts { return n.events.Counts() }

// Unacknowledged is 0 once every pushed update and event has reached its next hop.
func (n *Node) Unacknowledged() int { return n.pusher.Pending() + n.events.Unacknowledged() }

// Deadline returns the time of the next Tick. Any input may change it.
func (n *Node) Deadline() swim.Time {
	return min(n.detector.Deadline(), n.pusher.Deadline(), n.events.Deadline(), n.join.due)
}

// Do gives the detector an input, such as a local change or the outcome of a dial.
func (n *Node) Do(now swim.Time, input func(*swim.Detector)) {
	n.now = now
	n.detector.Advance(now)
	n.events.Advance(now)
	input(n.detector)
	n.pusher.Flush(now)
	n.events.Flush()
}

// DoEvents gives the published events an input, such as a publication or the end of a write.
func (n *Node) DoEvents(now swim.Time, input func(*disseminate.Events)) {
	n.Do(now, func(*swim.Detector) { input(n.events) })
}

// Mail sends a letter to a live member, once, by the best route for its size.
func (n *Node) Mail(to swim.ID, letter []byte) {
	if m := n.table.Get(to); m != nil && m.State.Status.Live() {
		p := n.packet()
		p.Letter = letter
		n.driver.Send(n.detector.Route(m.Addr, len(letter)), p)
	}
}

// Tick runs the timers that are due.
func (n *Node) Tick(now swim.Time) {
	n.Do(now, func(d *swim.Detector) {
		d.Tick()
		if now >= n.join.due {
			n.fetchTable()
		}
	})
}

// Depart announces that this run is ending, as swim.Left or swim.Restarting.
// The driver may close its sockets once nothing is Unacknowledged.
func (n *Node) Depart(now swim.Time, status swim.Status) {
	n.Do(now, func(d *swim.Detector) {
		n.join.due = swim.Never
		d.Depart(status)
		// The member that watches us is the first to see our sockets close, and the last in the tree.
		if self, others := n.table.Self(), n.table.Live()-1; others > 0 {
			n.pusher.Tell(n.table.After(self.ID, others), n.table.Update(now, self, self.Version()))
		}
	})
}
