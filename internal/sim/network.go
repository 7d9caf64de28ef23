package sim

import (
	"math/rand/v2"
	"time"
)

// Bytes that the network adds to each packet, Ethernet header included.
const (
	UDPHeader = 14 + 20 + 8
	TCPHeader = 14 + 20 + 32
	// SegmentSize is the most payload in one TCP packet.
	SegmentSize = 1448
)

// TCP's first waits before it sends again. Each further wait is twice as long.
const (
	SYNRetry     = time.Second
	SegmentRetry = 200 * time.Millisecond
)

// Network is the model of the network between hosts, which are numbered from
// 0. Links have no bandwidth limit. Its fields may be changed between steps.
type Network struct {
	// Delay is the least time one way. Up to Jitter more is added at random, which reorders datagrams.
	Delay, Jitter time.Duration
	// Loss and Duplication are the chances of each for every packet.
	Loss, Duplication float64
	// Link, if set, gives the faults of one direction between two hosts.
	Link func(from, to int) Link
}

// Link is the faults of one direction between two hosts. The zero value has none.
type Link struct {
	// Loss is a further chance of losing a packet: 1 cuts the link.
	Loss               float64
	BlockUDP, BlockTCP bool
	// ResetTCP makes a firewall answer every TCP packet with a reset.
	ResetTCP bool
	// MaxDatagram, if set, drops larger datagrams.
	MaxDatagram int
}

func (n *Network) link(from, to int) Link {
	if n.Link == nil {
		return Link{}
	}
	return n.Link(from, to)
}

// Datagram decides the fate of a datagram with this many bytes of payload.
func (n *Network) Datagram(random *rand.Rand, from, to, size int) (delay time.Duration, arrives bool) {
	link := n.link(from, to)
	return n.packet(random, link, link.BlockUDP || link.MaxDatagram > 0 && size > link.MaxDatagram)
}

// Segment decides the fate of one try at sending a TCP packet.
func (n *Network) Segment(random *rand.Rand, from, to int) (delay time.Duration, arrives bool) {
	link := n.link(from, to)
	return n.packet(random, link, link.BlockTCP || link.ResetTCP)
}

func (n *Network) packet(random *rand.Rand, link Link, blocked bool) (time.Duration, bool) {
	if blocked || chance(random, n.Loss) || chance(random, link.Loss) {
		return 0, false
	}
	if n.Jitter == 0 {
		return n.Delay, true
	}
	return n.Delay + time.Duration(random.Int64N(int64(n.Jitter))), true
}

func chance(random *rand.Rand, p float64) bool { return p > 0 && random.Float64() < p }

// StreamBytes returns what the sender of this much TCP payload puts on the
// wire, and what the receiver does in acknowledging every second packet.
func StreamBytes(payload int) (sender, receiver int) {
	segments := max((payload+SegmentSize-1)/SegmentSize, 1)
	return payload + segments*TCPHeader, (segments + 1) / 2 * TCPHeader
}

// Partition returns a Link rule that cuts the hosts for which side is true from the others.
func Partition(side func(host int) bool) func(from, to int) Link {
	return func(from, to int) Link {
		if side(from) != side(to) {
			return Link{Loss: 1}
		}
		return Link{}
	}
}

// OneHost returns a Link rule with these faults on the links to and from one host.
func OneHost(h *Host, in, out Link) func(from, to int) Link {
	return func(from, to int) Link {
		switch h.Index {
		case to:
			return in
		case from:
			return out
		}
		return Link{}
	}
}
