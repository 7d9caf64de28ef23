package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net/netip"
	"syscall"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/swim"
)

// maxKnocks bounds the descriptors that trials can hold when many members fall silent at once.
const maxKnocks = 256

// Knock opens a fresh connection and reports how the TCP handshake went. If it
// is accepted, Knock sends the packet and receives one reply.
func (t *Transport) Knock(addr netip.AddrPort, p *node.Packet, timeout time.Duration) {
	t.workers.Go(func() {
		select {
		case t.knocks <- struct{}{}:
			t.knock(addr, p, timeout)
			<-t.knocks
		default:
			t.handler.Knocked(addr, swim.NotDialled)
		}
	})
}

func (t *Transport) knock(addr netip.AddrPort, p *node.Packet, timeout time.Duration) {
	conn, err := t.dial(addr, timeout)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET):
		t.handler.Knocked(addr, swim.Refused)
		return
	case err != nil:
		t.handler.Knocked(addr, swim.Unanswered)
		return
	}
	t.handler.Knocked(addr, swim.Accepted)
	ctx, cancel := context.WithTimeout(t.ctx, 2*timeout)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	// The first write makes the TLS handshake.
	if secure := tls.Client(conn, t.credentials.Load().streaming); t.writeFrames(secure, p) == nil {
		t.readFrame(secure, swim.Route{Addr: addr, Via: swim.Stream})
	}
}
