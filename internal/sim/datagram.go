package sim

import (
	"net/netip"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// socketBuffer is how many datagrams the kernel holds for a paused agent.
const socketBuffer = 256

// sendDatagrams delivers a packet with its slowest piece, unless any piece is lost.
func (a *agent) sendDatagrams(to netip.AddrPort, p *node.Packet) {
	c, from := a.host.cluster, a.host
	size, p := c.encode(p)
	count, bytes := wire.Datagrams(size, wire.DefaultDatagram)
	from.BytesSent += bytes + count*UDPHeader
	dest := c.byAddr[to]
	if dest == nil || count == 0 {
		return
	}
	var slowest time.Duration
	for range count {
		delay, arrives := c.Network.Datagram(c.Rand, from.Index, dest.Index, min(bytes, wire.DefaultDatagram))
		if !arrives {
			return
		}
		slowest = max(slowest, delay)
	}
	arrive := func() {
		if b := dest.agent; b != nil && len(b.backlog) < socketBuffer {
			b.receive(swim.Route{Addr: from.Addr}, p)
		}
	}
	c.After(slowest, arrive)
	if chance(c.Rand, c.Network.Duplication) {
		c.After(2*slowest, arrive)
	}
}
