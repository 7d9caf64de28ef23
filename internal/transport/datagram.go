package transport

import (
	"bytes"
	"errors"
	"net"
	"net/netip"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

const (
	maxQueuedDatagrams = 1024
	socketBuffer       = 2 << 20
	// largestDatagram is UDP's own limit, since a peer's setting may be above ours.
	largestDatagram = 64 << 10
)

type outgoing struct {
	to netip.AddrPort
	// One of these is set.
	packet *node.Packet
	sealed [][]byte
}

// queue does not write: a write blocks while the kernel holds earlier ones for a neighbour that is down.
func (t *Transport) queue(out outgoing) {
	chans.Offer(t.datagrams, out)
}

func (t *Transport) writeDatagrams() {
	for {
		select {
		case <-t.ctx.Done():
			return
		case out := <-t.datagrams:
			if out.packet != nil {
				var buf bytes.Buffer
				wire.Encode(&buf, out.packet)
				out.sealed = t.credentials.Load().sealer.Seal(buf.Bytes(), t.config.MaxDatagram)
			}
			for _, datagram := range out.sealed {
				// A datagram that cannot be sent is one more lost, which the protocol expects.
				if n, err := t.udp.WriteToUDPAddrPort(datagram, out.to); err == nil {
					t.sent.Add(uint64(n))
				}
			}
		}
	}
}

func (t *Transport) readDatagrams() {
	buf := make([]byte, largestDatagram)
	var pieces wire.Pieces
	for {
		n, from, err := t.udp.ReadFromUDPAddrPort(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			continue
		}
		t.received.Add(uint64(n))
		from = unmap(from)
		switch encoded, err := t.credentials.Load().sealer.Open(buf[:n], &pieces); {
		case err != nil && !t.receiveEcho(from, buf[:n]):
			t.handler.Rejected(from.Addr(), err)
		case encoded != nil:
			t.deliver(swim.Route{Addr: from}, encoded)
		}
	}
}

func (t *Transport) deliver(from swim.Route, encoded []byte) {
	if p, err := wire.Decode(encoded); err != nil {
		t.handler.Rejected(from.Addr.Addr(), err)
	} else {
		t.handler.Packet(from, p)
	}
}
