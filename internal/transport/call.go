package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
)

const (
	// callProtocol is the ALPN name of a connection that carries one request and its reply, and no packets.
	callProtocol = "swimd-call/1"
	maxCall      = 64 << 10
	callTimeout  = 10 * time.Second
)

// ErrNoCalls means that the other agent is authentic, but has no answer to a request.
var ErrNoCalls = errors.New("it runs a release of swimd that does not answer this request")

// Answerer replies to another member's request. It may block.
type Answerer func(ctx context.Context, request []byte) []byte

// Answer sets what answers calls. It must be called before Start.
func (t *Transport) Answer(answer Answerer) { t.answer = answer }

// Call sends a request on a connection of its own, and waits for the reply.
// The error is wire.ErrNotOurs if either end refuses the other's key.
func (t *Transport) Call(ctx context.Context, addr netip.AddrPort, request []byte) ([]byte, error) {
	conn, err := t.dial(addr, node.DialTimeout)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	reply, err := exchange(tls.Client(conn, t.credentials.Load().calling), request)
	switch {
	case err == nil || errors.Is(err, ErrNoCalls):
		return reply, err
	case ctx.Err() != nil:
		return nil, errors.New("it accepts a TCP connection but does not reply")
	case errors.Is(rejection(err), wire.ErrNotOurs):
		return nil, wire.ErrNotOurs
	}
	return nil, fmt.Errorf("it accepts a TCP connection but does not answer as swimd does: %w", err)
}

func exchange(conn *tls.Conn, request []byte) ([]byte, error) {
	if err := conn.Handshake(); err != nil {
		return nil, err
	}
	if conn.ConnectionState().NegotiatedProtocol != callProtocol {
		return nil, ErrNoCalls
	}
	// A write fails when the other end has refused our key, and only the read tells that.
	_ = writeLast(conn, request)
	reply, err := io.ReadAll(io.LimitReader(conn, maxCall))
	if err == nil && len(reply) == 0 {
		err = io.ErrUnexpectedEOF
	}
	return reply, err
}

// writeLast writes a message, whose end is that of this direction of the connection.
func writeLast(conn *tls.Conn, message []byte) error {
	if _, err := conn.Write(message); err != nil {
		return err
	}
	return conn.CloseWrite()
}

func (t *Transport) serveCall(conn *tls.Conn) {
	ctx, cancel := context.WithTimeout(t.ctx, callTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.NetConn().Close() })
	request, err := io.ReadAll(io.LimitReader(conn, maxCall))
	// The key may have been removed while the request was on its way.
	if err == nil && t.answer != nil && t.credentials.Load().trusts(conn.ConnectionState()) {
		_ = writeLast(conn, t.answer(ctx, request)) // the caller reports a reply that never came
	}
}
