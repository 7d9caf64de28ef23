package sim

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// Host is a machine, on which one agent at a time runs.
type Host struct {
	Index int
	Addr  netip.AddrPort

	// These fields are read when the agent starts.
	Name    string
	Entries []swim.Entry
	// Advertise, if set, is the address that the agent gives out in place of Addr.
	Advertise netip.AddrPort
	// Disk is the data folder. It may be wiped, or copied to another host.
	Disk Disk

	// DiskDelay, if set, is how long each read and write of the event log takes. With DiskFull, writes then fail.
	DiskDelay time.Duration
	DiskFull  bool

	// BytesSent counts all that the host has put on the wire, headers included.
	BytesSent int
	// Greetings holds the latest outcome of joining through each address.
	Greetings map[netip.AddrPort]swim.Outcome
	// Synced says that the agent has fetched a cluster's table.
	Synced bool
	// LostNameTo is the holder's address, if the agent exited because its name was taken.
	LostNameTo netip.AddrPort

	cluster *Cluster
	agent   *agent
	off     bool
}

// Disk is what an agent has saved, and when.
type Disk struct {
	Memory  node.Memory
	SavedAt swim.Time
	Events  EventLog
}

// Node returns the running agent's node, or nil.
func (h *Host) Node() *node.Node {
	if h.agent == nil {
		return nil
	}
	return h.agent.node
}

// View returns the running agent's record of a name, or nil.
func (h *Host) View(name string) *swim.Member { return h.Node().Table().Get(swim.IDOf(name)) }

// Start powers the host on and starts its agent.
func (h *Host) Start(seeds ...netip.AddrPort) {
	c := h.cluster
	h.off, h.Synced, h.LostNameTo, h.Greetings = false, false, netip.AddrPort{}, map[netip.AddrPort]swim.Outcome{}
	a := &agent{host: h, seeds: seeds, wakeAt: swim.Never}
	h.agent = a
	config := node.Config{
		Config: swim.Config{
			Name: h.Name, Addr: h.Addr, Entries: h.Entries, Timing: c.config.Timing,
			MaxPayload: wire.MaxPayload(wire.DefaultDatagram),
			Rand:       rand.New(rand.NewPCG(c.Rand.Uint64(), 0)),
		},
		Memory:        h.Disk.Memory.After(c.now-h.Disk.SavedAt, c.config.Timing),
		Events:        disseminate.EventConfig{Retention: c.config.Retention, Recovered: h.Disk.Events.recover(c.now), NoHoldBack: c.config.NoHoldBack},
		PiggybackOnly: c.config.PiggybackOnly,
	}
	if h.Advertise.IsValid() {
		config.Addr = h.Advertise
	}
	a.run(func() { a.node = node.New(c.now, config, a) })
	a.save()
}

// Do gives the running agent an input, now or as soon as it is no longer paused.
func (h *Host) Do(input func(*swim.Detector)) { h.agent.do(input) }

// Write changes the agent's entries.
func (h *Host) Write(entries ...swim.Entry) { h.Do(func(d *swim.Detector) { d.Write(entries) }) }

// Kill ends the agent as SIGKILL would: the kernel closes its streams and refuses new ones.
func (h *Host) Kill() {
	if a := h.agent; a != nil {
		a.tearWrite()
		h.agent = nil
		for _, s := range slices.Clone(a.streams) {
			s.close(a)
		}
	}
}

// PowerOff silences the host until the next Start.
func (h *Host) PowerOff() {
	if h.agent != nil {
		h.agent.tearWrite()
	}
	h.agent, h.off = nil, true
}

// Pause stops the agent for a time, as SIGSTOP would. The kernel goes on accepting connections.
func (h *Host) Pause(d time.Duration) {
	a, c := h.agent, h.cluster
	a.pausedUntil = max(a.pausedUntil, c.now+d)
	c.After(d, a.resume)
}

// Depart makes the agent announce swim.Left or swim.Restarting, and exit once that is acknowledged.
func (h *Host) Depart(status swim.Status) {
	a, c := h.agent, h.cluster
	a.run(func() {
		a.node.Depart(c.now, status)
		a.departing = true
		c.After(node.DepartTimeout, func() { a.run(a.exit) })
	})
}
