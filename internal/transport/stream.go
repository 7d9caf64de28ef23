package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net/netip"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

const (
	maxQueuedFrames = 1024
	// writeTimeout is how long a peer may take to read one batch of frames.
	writeTimeout = 30 * time.Second
	frameHeader  = 4
)

// stream is one TLS connection, with what waits to be written to it.
type stream struct {
	transport *Transport
	route     swim.Route
	// ctx ends when this end closes the stream.
	ctx   context.Context
	close context.CancelFunc

	mu      sync.Mutex
	conn    *tls.Conn // nil until it is authenticated
	queue   []*node.Packet
	writing bool
	used    bool // since the last look for idleness
}

// stream returns the stream for a route, and dials it if need be. An inbound one may be gone.
func (t *Transport) stream(route swim.Route) *stream {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.streams[route]
	if s == nil && route.Via == swim.Stream && t.ctx.Err() == nil {
		s = t.addStream(route)
		t.workers.Go(s.dial)
	}
	return s
}

func (t *Transport) addStream(route swim.Route) *stream {
	s := &stream{transport: t, route: route}
	s.ctx, s.close = context.WithCancel(t.ctx)
	t.streams[route] = s
	return s
}

func (t *Transport) removeStream(s *stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.streams[s.route] == s {
		delete(t.streams, s.route)
	}
	s.close()
}

// Watch names the one stream that is kept open while idle.
func (t *Transport) Watch(addr netip.AddrPort) {
	t.mu.Lock()
	before := t.streams[swim.Route{Addr: t.watched, Via: swim.Stream}]
	t.watched = addr
	t.mu.Unlock()
	if before != nil && before.route.Addr != addr {
		before.closeWhenIdle()
	}
}

// HangUp closes the stream to an address, and tells the handler nothing.
func (t *Transport) HangUp(addr netip.AddrPort) {
	t.mu.Lock()
	s := t.streams[swim.Route{Addr: addr, Via: swim.Stream}]
	t.mu.Unlock()
	if s != nil {
		t.removeStream(s)
	}
}

func (s *stream) dial() {
	t := s.transport
	deadline := time.Now().Add(node.DialTimeout)
	conn, err := t.dial(s.route.Addr, node.DialTimeout)
	var secure *tls.Conn
	if err == nil {
		secure = tls.Client(conn, t.credentials.Load().streaming)
		err = handshake(s.ctx, secure, deadline)
	}
	if err == nil {
		s.closeWhenIdle()
		s.serve(secure)
	}
	hungUp := s.ctx.Err() != nil
	t.removeStream(s)
	switch {
	case hungUp:
	case err != nil:
		t.handler.StreamFailed(s.route.Addr, err)
	default:
		t.handler.StreamClosed(s.route.Addr)
	}
}

// handshake authenticates a connection, and closes it if that fails.
func handshake(ctx context.Context, conn *tls.Conn, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if err := conn.HandshakeContext(ctx); err != nil {
		conn.NetConn().Close()
		return fmt.Errorf("TLS handshake: %w", err)
	}
	return nil
}

// serve receives frames until the connection ends.
func (s *stream) serve(conn *tls.Conn) {
	// Closing the TCP connection, unlike the TLS one, never waits for the peer.
	context.AfterFunc(s.ctx, func() { conn.NetConn().Close() })
	s.mu.Lock()
	s.conn = conn
	s.startWriting()
	s.mu.Unlock()
	s.breakIfUntrusted() // the keys may have changed during the handshake
	for s.transport.readFrame(conn, s.route) {
		s.mu.Lock()
		s.used = true
		s.mu.Unlock()
	}
}

// breakIfUntrusted ends a stream whose other end proved a key that is no longer installed.
// The handler hears of it as of any lost stream, so a watch is made anew.
func (s *stream) breakIfUntrusted() {
	s.mu.Lock()
	conn := s.conn
	s.mu.Unlock()
	if conn != nil && !s.transport.credentials.Load().trusts(conn.ConnectionState()) {
		conn.NetConn().Close()
	}
}

func (s *stream) closeWhenIdle() {
	time.AfterFunc(node.IdleTimeout, func() {
		t := s.transport
		s.mu.Lock()
		used := s.used
		s.used = false
		s.mu.Unlock()
		t.mu.Lock()
		watched := t.watched == s.route.Addr
		t.mu.Unlock()
		switch {
		case watched || s.ctx.Err() != nil:
		case used:
			s.closeWhenIdle()
		default:
			t.removeStream(s)
		}
	})
}

func (s *stream) send(p *node.Packet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) < maxQueuedFrames {
		s.queue, s.used = append(s.queue, p), true
		s.startWriting()
	}
}

// startWriting runs a writer only while there is work, so an idle stream costs one goroutine.
func (s *stream) startWriting() {
	if s.conn != nil && !s.writing && len(s.queue) > 0 {
		s.writing = true
		go s.write()
	}
}

func (s *stream) write() {
	for {
		s.mu.Lock()
		batch := s.queue
		s.queue, s.writing = nil, len(batch) > 0
		s.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if err := s.transport.writeFrames(s.conn, batch...); err != nil {
			s.conn.NetConn().Close() // which ends serve, and so reports the loss
			return
		}
	}
}

// frameBuffers spare a large record, which goes to several peers, the growing of a buffer for each.
var frameBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// writeFrames writes packets, each behind its length, with as few writes as their size allows.
func (t *Transport) writeFrames(conn *tls.Conn, packets ...*node.Packet) error {
	const writeFrom = 64 << 10
	buf := frameBuffers.Get().(*bytes.Buffer)
	defer frameBuffers.Put(buf)
	buf.Reset()
	for i, p := range packets {
		start := buf.Len()
		buf.Write(make([]byte, frameHeader))
		wire.Encode(buf, p)
		binary.BigEndian.PutUint32(buf.Bytes()[start:], uint32(buf.Len()-start-frameHeader))
		if buf.Len() < writeFrom && i < len(packets)-1 {
			continue
		}
		if err := conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
			return err
		}
		n, err := buf.WriteTo(conn)
		if t.sent.Add(uint64(n)); err != nil {
			return err
		}
	}
	return conn.SetWriteDeadline(time.Time{})
}

// readFrame delivers one frame, and reports whether more can follow.
func (t *Transport) readFrame(conn io.Reader, from swim.Route) bool {
	var header [frameHeader]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return false
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > wire.MaxPacket {
		t.handler.Rejected(from.Addr.Addr(), fmt.Errorf("it sent a frame of %d bytes, and the limit is %d", size, wire.MaxPacket))
		return false
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return false
	}
	t.received.Add(uint64(frameHeader + size))
	t.deliver(from, frame)
	return true
}
