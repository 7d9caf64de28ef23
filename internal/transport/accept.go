package transport

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

const (
	// maxHandshakes bounds the connections not yet authenticated. A new one
	// displaces the oldest, so that idle strangers cannot keep members out.
	maxHandshakes = 512
	// acceptPause lets descriptors come free after a failed accept.
	acceptPause = 50 * time.Millisecond
)

func (t *Transport) accept() {
	for {
		conn, err := t.tcp.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		// The dialer closes idle streams. This only reaps those of dialers that vanished.
		_ = conn.SetKeepAlivePeriod(5 * time.Minute)
		t.mu.Lock()
		if len(t.handshakes) == maxHandshakes {
			t.handshakes[0].Close()
			t.handshakes = slices.Delete(t.handshakes, 0, 1)
		}
		t.handshakes = append(t.handshakes, conn)
		t.mu.Unlock()
		t.workers.Go(func() { t.serveInbound(conn) })
	}
}

func (t *Transport) serveInbound(conn net.Conn) {
	from, secure := addrOf(conn.RemoteAddr()), tls.Server(conn, t.credentials.Load().calling)
	err := handshake(t.ctx, secure, time.Now().Add(node.DialTimeout))
	t.mu.Lock()
	t.handshakes = slices.DeleteFunc(t.handshakes, func(c net.Conn) bool { return c == conn })
	if err != nil {
		t.mu.Unlock()
		if cause := rejection(err); cause != nil {
			t.handler.Rejected(from.Addr(), cause)
		}
		return
	}
	if secure.ConnectionState().NegotiatedProtocol == callProtocol {
		t.mu.Unlock()
		t.serveCall(secure)
		return
	}
	s := t.addStream(swim.Route{Addr: from, Via: swim.Inbound})
	t.mu.Unlock()
	s.serve(secure)
	t.removeStream(s)
}

// rejection returns why a failed handshake is worth reporting. It is nil for a dialer that merely gave up.
func rejection(err error) error {
	var op *net.OpError
	var notTLS tls.RecordHeaderError
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, wire.ErrNotOurs), errors.As(err, &op) && op.Op == "remote error":
		return wire.ErrNotOurs
	case errors.As(err, &notTLS):
		return errors.New("it does not speak TLS")
	}
	return nil
}
