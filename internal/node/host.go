package node

import (
	"net/netip"
	"slices"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

// host is the node as its parts see it: a swim.Host, a disseminate.Network and a disseminate.EventHost.
type host struct{ *Node }

func (n *Node) packet() *Packet {
	self := n.table.Self()
	return &Packet{From: self.ID, Nonce: self.Run.Nonce}
}

// Send puts the digest, and any piggyback, on a period's first ping and on its
// ack. Retries stay small, in case size is what lost the first.
func (h host) Send(to swim.Route, m swim.Message) {
	p := h.packet()
	p.Detection = m
	switch {
	case m.Welcome != nil:
		p.Lamport = h.Lamport()
	case !h.detector.Admitted():
	case m.Ping != nil && m.Ping.Round > 0:
		h.load(p, h.repair.Differing())
	case m.Ack != nil && h.answering != nil && h.answering.Digest != nil:
		h.load(p, !h.spared)
	case m.Ping != nil && to.Via == swim.Stream:
		h.load(p, false) // where only streams work, digests must still meet
	}
	h.driver.Send(to, p)
}

func (n *Node) load(p *Packet, piggyback bool) {
	p.Digest, p.EventDigest, p.StateDigest = new(n.table.Digest()), n.events.Digest(), n.StateDigest
	if piggyback {
		p.Piggyback = n.piggyback.Take(n.now)
	}
}

func (h host) Knock(addr netip.AddrPort, m swim.Message, timeout time.Duration) {
	p := h.packet()
	p.Detection = m
	if h.detector.Admitted() {
		h.load(p, false)
	}
	h.driver.Knock(addr, p, timeout)
}

func (h host) Spread(to swim.Route, m disseminate.Message) {
	p := h.packet()
	p.Dissemination = m
	h.driver.Send(to, p)
}

func (h host) Carry(to swim.Route, m disseminate.EventMessage) {
	p := h.packet()
	p.Events = m
	h.driver.Send(to, p)
}

func (h host) KnowsPeers() bool {
	self := h.table.Self()
	// Before its first sync a member may know its cluster only by the addresses that it saved.
	return slices.ContainsFunc(h.table.All(), func(m *swim.Member) bool { return m != self && m.State.Status <= swim.Failed }) ||
		!h.join.synced && len(h.detector.Contacts()) > 0
}

func (h host) Changed(change swim.Change) {
	// Before there is a queue, or while loading a table that everyone else has, nothing is news.
	if h.piggyback != nil && !h.join.loading {
		h.piggyback.Add(change)
	}
	if h.events != nil {
		h.events.Changed(change)
	}
	h.driver.Changed(change)
}

func (h host) Push(u *swim.Update) {
	if !h.piggybackOnly {
		h.pusher.Broadcast(u)
	}
}

func (h host) Greeted(addr netip.AddrPort, outcome swim.Outcome) {
	if outcome == swim.Welcomed {
		h.welcomed(addr)
	}
	h.driver.Greeted(addr, outcome)
}

func (h host) Route(addr netip.AddrPort, size int) swim.Route { return h.detector.Route(addr, size) }
func (h host) Timeout() time.Duration                         { return h.detector.Timeout() }
func (h host) Stamp() uint64                                  { return h.clock.Tick() }
func (h host) WriteLog(w *disseminate.Write)                  { h.driver.WriteLog(w) }
func (h host) ReadLog(q *disseminate.Query)                   { h.driver.ReadLog(q) }
func (h host) Missed()                                        { h.repair.Missed() }
func (h host) Watch(addr netip.AddrPort)                      { h.driver.Watch(addr) }
func (h host) HangUp(addr netip.AddrPort)                     { h.driver.HangUp(addr) }
func (h host) ResolveSeeds()                                  { h.driver.ResolveSeeds() }
func (h host) NameTaken(holder netip.AddrPort)                { h.driver.NameTaken(holder) }
