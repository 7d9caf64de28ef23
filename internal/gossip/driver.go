// Package gossip drives a protocol node with real sockets, a real clock and a
// disk. One goroutine owns the node; everything else reaches it by message.
// Nothing that goroutine does can block, so no reader, resolver or disk delays a probe.
package gossip

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/transport"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// DefaultPort is the gossip port, UDP and TCP.
const DefaultPort = 7950

// inboxSize is how many inputs may wait for the protocol's goroutine before their senders do.
const inboxSize = 256

// Config describes a member.
type Config struct {
	Name, Cluster string
	// Bind is where to listen. An invalid address means all interfaces, and port 0 any free port.
	Bind netip.AddrPort
	// Advertise is empty, an address with or without a port, an interface name or a CIDR.
	Advertise string
	// Seeds are tried in the background for ever.
	Seeds       []string
	Keyring     *memberlist.Keyring
	Timing      swim.Timing
	MaxDatagram int
	// Entries is this member's data at the start.
	Entries []swim.Entry
	// Saved is what Save was last given, or nil.
	Saved []byte
	// Save stores durably. It is called rarely, and never from the protocol's goroutine.
	Save func([]byte) error
	// EventLog holds the published events. The caller closes it, after the driver.
	EventLog  *eventlog.Log
	Retention disseminate.Retention
	// OnChange is called from the protocol's goroutine, in order, for this member's
	// own record too (first from Listen). It must not block or keep the slice.
	OnChange func([]swim.Change)
	// Replica, if set, hears from those of other members.
	Replica Replica
	Log     *slog.Logger
}

// NameTakenError is returned by Run when another live agent holds the name.
type NameTakenError struct {
	Name         string
	Ours, Theirs netip.AddrPort
}

func (e *NameTakenError) Error() string {
	return fmt.Sprintf("the name %q is held by a live agent at %s, so this one at %s must stop: give it another name with --name",
		e.Name, e.Theirs, e.Ours)
}

// Driver runs one member's protocol. Its methods are safe for concurrent use.
type Driver struct {
	config    Config
	addr      netip.AddrPort
	transport *transport.Transport
	epoch     time.Duration
	inbox     chan func()
	// bulk has the inputs about published events. The inbox and the timers go before each of them.
	bulk    chan func()
	rejects rejects
	saver   saver

	// mu orders Run against Close, and is held by whoever uses the node before Run does.
	mu      sync.Mutex
	running bool
	quit    chan struct{} // closed to end the loop
	done    chan struct{} // closed once it has ended
	synced  chan struct{}
	closing sync.Once

	// The rest belongs to the protocol's goroutine.
	node       *node.Node
	changes    []swim.Change
	seeds      seeds
	isSynced   bool
	logFailing bool
	departed   chan struct{} // closed once a departure has been acknowledged
	err        error
}

// Listen binds the gossip sockets.
func Listen(config Config) (*Driver, error) {
	memory, err := load(config.Saved, config.Timing)
	if err != nil {
		return nil, err
	}
	t, err := transport.Listen(transport.Config{Bind: config.Bind, Cluster: config.Cluster, Keys: config.Keyring.GetKeys(), MaxDatagram: config.MaxDatagram})
	if err != nil {
		return nil, err
	}
	addr, err := advertised(config, t.Port())
	if err != nil {
		t.Close()
		return nil, err
	}
	d := &Driver{
		config: config, addr: addr, transport: t, epoch: sinceBoot(),
		inbox: make(chan func(), inboxSize), bulk: make(chan func(), bulkSize),
		quit: make(chan struct{}), done: make(chan struct{}), synced: make(chan struct{}),
		seeds: seeds{names: config.Seeds},
	}
	recovered := config.EventLog.Recovered()
	if stamp := recovered.Lamport(); stamp > memory.Lamport {
		memory.Lamport = stamp + lamportReserve // a burst of events outran the saves
	}
	d.node = node.New(0, node.Config{
		Config: swim.Config{
			Name: config.Name, Addr: addr, Entries: config.Entries, Timing: config.Timing,
			MaxPayload: wire.MaxPayload(config.MaxDatagram), Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		},
		Memory: memory, Events: disseminate.EventConfig{Retention: config.Retention, Recovered: recovered},
	}, effects{d})
	d.config.Saved, d.config.Entries = nil, nil
	d.publish()
	if len(memory.Members) > 0 || len(config.Seeds)+len(memory.Contacts) == 0 {
		d.markSynced()
	}
	return d, nil
}

// Run drives the protocol until Stop, Close or a name clash, and closes the sockets.
func (d *Driver) Run() error {
	d.mu.Lock()
	d.running = true
	d.mu.Unlock()
	d.transport.Start(network{d})
	d.loop()
	close(d.done)
	d.transport.Close()
	d.saver.stop()
	return d.err
}

func (d *Driver) loop() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for wakeAt := swim.Time(0); d.err == nil; {
		select {
		case <-d.quit:
			return
		case input := <-d.inbox:
			input()
		case input := <-d.bulk:
			d.drainInbox()
			input()
		case <-timer.C:
			wakeAt = -1
		}
		// What has already arrived goes before any timer, so a late ack is never taken for silence.
		d.drainInbox()
		if now := d.now(); now >= d.node.Deadline() {
			d.node.Tick(now)
		}
		d.reportLogFault()
		d.publish()
		d.saveIfDue()
		if d.departed != nil && d.node.Unacknowledged() == 0 {
			close(d.departed)
			d.departed = nil
		}
		if deadline := d.node.Deadline(); deadline != wakeAt {
			wakeAt = deadline
			timer.Reset(deadline - d.now())
		}
	}
}

func (d *Driver) drainInbox() {
	for range len(d.inbox) {
		(<-d.inbox)()
	}
}

func (d *Driver) now() swim.Time { return sinceBoot() - d.epoch }

func (d *Driver) publish() {
	if len(d.changes) > 0 {
		d.config.OnChange(d.changes)
		d.changes = nil
	}
}

func (d *Driver) markSynced() {
	if !d.isSynced {
		d.isSynced = true
		d.publish()
		close(d.synced)
	}
}

// post hands an input to the protocol's goroutine. Once that has ended it is dropped.
func (d *Driver) post(input func()) {
	select {
	case d.inbox <- input:
	case <-d.done:
	}
}

func (d *Driver) postInput(input func(*swim.Detector)) {
	d.post(func() { d.node.Do(d.now(), input) })
}

// call runs code as the node's owner and waits for it: on the protocol's
// goroutine, or on this one before that has started. After the end it does nothing.
func (d *Driver) call(code func()) {
	d.mu.Lock()
	if !d.running {
		defer d.mu.Unlock()
		code()
		d.publish()
		return
	}
	d.mu.Unlock()
	ran := make(chan struct{})
	d.post(func() {
		code()
		d.publish()
		close(ran)
	})
	select {
	case <-ran:
	case <-d.done:
	}
}

// Stop announces swim.Left or swim.Restarting, waits a bounded time for that
// to be acknowledged, saves what the next run needs, and makes Run return nil.
func (d *Driver) Stop(status swim.Status) {
	departed := make(chan struct{})
	var memory node.Memory
	d.call(func() {
		d.node.Depart(d.now(), status)
		d.departed, memory = departed, d.node.Memory(d.now())
	})
	deadline := time.After(node.DepartTimeout)
	if memory.Generation > 0 {
		d.saver.stop()
		d.save(memory)
	}
	select {
	case <-departed:
	case <-deadline:
	case <-d.done:
	}
	d.Close()
}

// Close ends the driver with no notice. It is safe without Run, and after Stop.
func (d *Driver) Close() {
	d.closing.Do(func() { close(d.quit) })
	d.mu.Lock()
	running := d.running
	d.mu.Unlock()
	if running {
		<-d.done
	}
	d.transport.Close()
}

// Addr returns the advertised address.
func (d *Driver) Addr() netip.AddrPort { return d.addr }

// Synced is closed once the view can be trusted to be whole: after the first
// sync, with a fresh saved table, or when there is no cluster to wait for.
func (d *Driver) Synced() <-chan struct{} { return d.synced }

// Write changes this member's entries in one step, and returns after OnChange has seen it.
func (d *Driver) Write(entries ...swim.Entry) {
	d.call(func() { d.node.Do(d.now(), func(detector *swim.Detector) { detector.Write(entries) }) })
}

// Forget removes a failed or left member everywhere. It fails with swim.ErrUnknownMember or swim.ErrMemberLive.
func (d *Driver) Forget(name string) error {
	err := errStopped
	d.call(func() {
		d.node.Do(d.now(), func(detector *swim.Detector) { err = detector.Forget(swim.IDOf(name)) })
	})
	return err
}

// RTT returns the last measured round trip to a member, or 0.
func (d *Driver) RTT(name string) (rtt time.Duration) {
	d.call(func() { rtt = d.node.Detector().RoundTrip(swim.IDOf(name)) })
	return rtt
}
