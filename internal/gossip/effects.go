package gossip

import (
	"errors"
	"net/netip"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/swim"
)

var errStopped = errors.New("the agent is stopping")

// effects is the driver as the node sees it, on the protocol's goroutine.
type effects struct{ *Driver }

func (e effects) Send(to swim.Route, p *node.Packet) { e.transport.Send(to, p) }
func (e effects) Watch(addr netip.AddrPort)          { e.transport.Watch(addr) }
func (e effects) HangUp(addr netip.AddrPort)         { e.transport.HangUp(addr) }
func (e effects) ResolveSeeds()                      { e.resolveSeeds() }

func (e effects) Knock(addr netip.AddrPort, p *node.Packet, timeout time.Duration) {
	e.transport.Knock(addr, p, timeout)
}

func (e effects) Changed(change swim.Change) {
	e.changes = append(e.changes, change)
	if old := change.Old; old == nil || old.Run != change.New.Run || old.State.Status.Live() != change.New.State.Status.Live() {
		e.saver.outdated = true
	}
}

func (e effects) Greeted(addr netip.AddrPort, outcome swim.Outcome) { e.greeted(addr, outcome) }

func (e effects) Synced() {
	e.markSynced()
	e.joined()
}

func (e effects) NameTaken(holder netip.AddrPort) {
	e.err = &NameTakenError{Name: e.config.Name, Ours: e.addr, Theirs: holder}
}

// network is the driver as the transport sees it, on the transport's goroutines.
type network struct{ *Driver }

func (n network) Packet(from swim.Route, p *node.Packet) {
	if n.passToReplica(p) {
		return
	}
	if p.OnlyEvents() {
		n.receiveEvents(from, p)
		return
	}
	n.post(func() { n.node.Receive(n.now(), from, p) })
}

func (n network) Knocked(addr netip.AddrPort, outcome swim.Dial) {
	n.postInput(func(d *swim.Detector) { d.Knocked(addr, outcome) })
}

func (n network) StreamFailed(addr netip.AddrPort, err error) {
	n.postInput(func(d *swim.Detector) {
		n.seeds.streamFailed(addr, err)
		d.StreamFailed(addr)
	})
}

func (n network) StreamClosed(addr netip.AddrPort) {
	n.postInput(func(d *swim.Detector) { d.StreamClosed(addr) })
}

func (n network) Rejected(from netip.Addr, err error) { n.rejects.add(n.config.Log, from, err) }
