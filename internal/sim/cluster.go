// Package sim drives many nodes in virtual time, over a model of the network
// and of each host's kernel. It runs the protocol code that ships, on one
// goroutine, and takes all randomness from one seed: the same seed replays the
// same run exactly.
package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

// Config describes a simulation.
type Config struct {
	Seed    uint64
	Network Network
	// Timing defaults to swim.LAN.
	Timing swim.Timing
	// PiggybackOnly switches off push and repair.
	PiggybackOnly bool
	// Retention and NoHoldBack are as in disseminate.EventConfig.
	Retention  disseminate.Retention
	NoHoldBack bool
	// Decode hands each receiver its own decoded copy of a packet. Without it
	// members share records, which is what lets thousands fit in memory.
	Decode bool
}

// Cluster is a set of hosts, the network between them, and the clock.
type Cluster struct {
	Network Network
	Hosts   []*Host
	// Rand is the simulation's one source of randomness.
	Rand *rand.Rand
	// OnChange, if set, sees each change in each member's table. It must not change the cluster.
	OnChange func(observer *Host, change swim.Change)
	// OnDeliver, if set, sees each record as it becomes durable in a host's event log. It must not change the cluster.
	OnDeliver func(observer *Host, record *disseminate.Record)
	// OnWipe, if set, is told when Chaos empties a host's data folder.
	OnWipe func(*Host)

	config  Config
	now     swim.Time
	agenda  agenda
	planned uint64
	byAddr  map[netip.AddrPort]*Host
	scratch bytes.Buffer
}

// New returns a cluster with no hosts.
func New(config Config) *Cluster {
	config.Timing = cmp.Or(config.Timing, swim.LAN())
	return &Cluster{
		Network: config.Network,
		Rand:    rand.New(rand.NewPCG(config.Seed, 0)),
		config:  config,
		byAddr:  map[netip.AddrPort]*Host{},
	}
}

// Add adds n hosts, named node-0 and up, whose agents are not started yet.
func (c *Cluster) Add(n int) []*Host {
	for range n {
		i := len(c.Hosts)
		addr := netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte((i + 1) >> 16), byte((i + 1) >> 8), byte(i + 1)}), 7950)
		h := &Host{Index: i, Addr: addr, Name: fmt.Sprintf("node-%d", i), cluster: c}
		c.Hosts, c.byAddr[addr] = append(c.Hosts, h), h
	}
	return slices.Clone(c.Hosts[len(c.Hosts)-n:])
}

// StartConverged starts every host's agent already knowing all the others.
func (c *Cluster) StartConverged() {
	observe := c.OnChange
	c.OnChange = nil
	var members []*swim.Member
	for _, h := range c.Hosts {
		h.Start()
		members = append(members, h.Node().Table().Self())
	}
	slices.SortFunc(members, func(a, b *swim.Member) int { return cmp.Compare(a.ID, b.ID) })
	for _, h := range c.Hosts {
		h.agent.run(func() { h.Node().Settle(c.now, members) })
	}
	c.OnChange = observe
}

// Running returns the hosts whose agents are running.
func (c *Cluster) Running() []*Host {
	return slices.DeleteFunc(slices.Clone(c.Hosts), func(h *Host) bool { return h.agent == nil })
}

// BytesSent is what all hosts have put on the wire.
func (c *Cluster) BytesSent() (total int) {
	for _, h := range c.Hosts {
		total += h.BytesSent
	}
	return total
}

// Converged returns nil if every running agent holds exactly the running agents
// as alive, each as it describes itself. Otherwise it names one difference.
func (c *Cluster) Converged() error {
	running := c.Running()
	truth := make([]swim.Version, 0, len(running))
	for _, h := range running {
		if table := h.Node().Table(); table.Live() != len(running) {
			return fmt.Errorf("%s holds %d members live, of %d running", h.Name, table.Live(), len(running))
		}
		truth = append(truth, h.Node().Table().Self().Version())
	}
	slices.SortFunc(truth, func(a, b swim.Version) int { return cmp.Compare(a.ID, b.ID) })
	for _, h := range running {
		rest := truth
		for _, m := range h.Node().Table().All() {
			if !m.State.Status.Serving() {
				continue
			}
			if len(rest) == 0 || m.Version() != rest[0] || m.State.Status != swim.Alive {
				return fmt.Errorf("%s holds %s as %+v, which is not how any running agent describes itself", h.Name, m.Name, m.Version())
			}
			rest = rest[1:]
		}
	}
	return nil
}
