package sim

import (
	"net/netip"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// agent is one process: the node.Driver of the simulation.
type agent struct {
	host  *Host
	node  *node.Node
	seeds []netip.AddrPort

	wakeAt      swim.Time
	pausedUntil swim.Time
	backlog     []func()
	departing   bool
	// unsynced is the write that the disk is busy with.
	unsynced *disseminate.Write

	streams []*stream
	watched netip.AddrPort
}

func (a *agent) alive() bool  { return a.host.agent == a }
func (a *agent) paused() bool { return a.host.cluster.now < a.pausedUntil }

// run runs code of the process, if it still exists, once it is not paused.
func (a *agent) run(code func()) {
	if !a.alive() {
		return
	}
	if a.paused() {
		a.backlog = append(a.backlog, code)
		return
	}
	code()
	if a.departing && a.alive() && a.node.Unacknowledged() == 0 {
		a.exit()
	}
	if c, deadline := a.host.cluster, a.node.Deadline(); deadline < a.wakeAt {
		a.wakeAt = max(deadline, c.now)
		c.After(a.wakeAt-c.now, a.wake)
	}
}

func (a *agent) do(input func(*swim.Detector)) {
	a.run(func() { a.node.Do(a.host.cluster.now, input) })
}

func (a *agent) wake() {
	c := a.host.cluster
	if c.now < a.wakeAt {
		return // an earlier deadline replaced this one
	}
	a.run(func() {
		a.wakeAt = swim.Never
		if c.now >= a.node.Deadline() {
			a.node.Tick(c.now)
		}
	})
}

func (a *agent) resume() {
	backlog := a.backlog
	a.backlog = nil
	for _, code := range backlog {
		a.run(code)
	}
}

func (a *agent) save() {
	c := a.host.cluster
	a.host.Disk.Memory, a.host.Disk.SavedAt = a.node.Memory(c.now), c.now
}

func (a *agent) exit() {
	a.save()
	a.host.Kill()
}

// encode returns a packet's size, and the packet as its receiver will see it.
func (c *Cluster) encode(p *node.Packet) (int, *node.Packet) {
	c.scratch.Reset()
	wire.Encode(&c.scratch, p)
	if !c.config.Decode {
		return c.scratch.Len(), p
	}
	decoded, err := wire.Decode(c.scratch.Bytes())
	if err != nil {
		panic(err) // the protocol made a packet that it would itself refuse
	}
	return c.scratch.Len(), decoded
}

func (a *agent) Send(to swim.Route, p *node.Packet) {
	if to.Via == swim.Datagram {
		a.sendDatagrams(to.Addr, p)
	} else {
		a.sendOnStream(to, p)
	}
}

func (a *agent) receive(route swim.Route, p *node.Packet) {
	a.run(func() { a.node.Receive(a.host.cluster.now, route, p) })
}

// later runs code as a new input, since an effect may not call back into the node.
func (a *agent) later(code func()) { a.host.cluster.After(0, func() { a.run(code) }) }

func (a *agent) ResolveSeeds() {
	a.later(func() { a.do(func(d *swim.Detector) { d.GreetSeeds(a.seeds, false) }) })
}

func (a *agent) Changed(change swim.Change) {
	if observe := a.host.cluster.OnChange; observe != nil {
		observe(a.host, change)
	}
}

func (a *agent) Greeted(addr netip.AddrPort, outcome swim.Outcome) { a.host.Greetings[addr] = outcome }

func (a *agent) Synced() {
	a.host.Synced = true
	a.later(a.save)
}

func (a *agent) NameTaken(holder netip.AddrPort) {
	a.host.LostNameTo = holder
	a.later(a.host.Kill)
}
