package httpapi

import (
	"bytes"
	"container/list"
	"crypto/tls"
	"errors"
	"net"
	"runtime"
	"sync"
)

const (
	// maxUnfinished bounds the weight of the large headers that have come only in part.
	maxUnfinished = 8 << 20
	// smallHeaders is the weight up to which headers, with a TLS handshake before them, are never counted.
	smallHeaders = 4 << 10
	// lineWeight is about what net/http keeps for a line of the headers besides its text.
	lineWeight = 128
	// maxHeaderLines is checked before net/http sees them, since it makes 300 KiB of 16 KiB in short lines.
	maxHeaderLines = 256
)

var errTooManyLines = errors.New("too many lines of headers")

// meteredListener's connections count their unfinished headers, which net/http tells nobody of.
type meteredListener struct {
	net.Listener
	unfinished *stalls
	secured    bool // whether TLS is served on it
}

func (l meteredListener) Accept() (net.Conn, error) {
	runtime.Gosched() // or a burst is accepted whole before any of its headers is read and counted
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &meteredConn{Conn: conn, unfinished: l.unfinished, secured: l.secured}, nil
}

// meteredConn lies beneath TLS, and there can weigh bytes but not lines.
type meteredConn struct {
	net.Conn
	unfinished *stalls
	secured    bool

	mu sync.Mutex
	// answering is set from the end of a request's headers to the end of its answer.
	answering bool
	bytes     int
	lines     lineCount
	place     *list.Element // in unfinished
}

// meterOf returns the meter of a connection that the server has accepted, or nil.
func meterOf(c net.Conn) *meteredConn {
	if secured, ok := c.(*tls.Conn); ok {
		c = secured.NetConn()
	}
	meter, _ := c.(*meteredConn)
	return meter
}

// Read counts the headers so far only while it waits for more, so those that come whole are never counted.
func (c *meteredConn) Read(p []byte) (int, error) {
	c.mu.Lock()
	if c.lines.count > maxHeaderLines {
		c.mu.Unlock()
		return 0, errTooManyLines
	}
	if weight := c.bytes + lineWeight*c.lines.count; weight > smallHeaders {
		c.place = c.unfinished.begin(c.Conn, piece{new(byte), weight})
	}
	c.mu.Unlock()
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.release(); c.answering {
		return n, err
	}
	if !c.secured {
		c.lines.add(p[:n])
	}
	if c.lines.count > maxHeaderLines {
		return 0, errTooManyLines // which net/http answers with 400
	}
	c.bytes += n
	return n, err
}

// lineCount counts lines up to the first empty one.
type lineCount struct {
	count int
	// begun says that the current line has more than a carriage return.
	begun, ended bool
}

func (l *lineCount) add(text []byte) {
	for len(text) > 0 && !l.ended {
		line, rest, whole := bytes.Cut(text, []byte("\n"))
		l.begun = l.begun || len(line) > 1 || len(line) == 1 && line[0] != '\r'
		if text = rest; whole {
			*l = lineCount{count: l.count + 1, ended: !l.begun}
		}
	}
}

// setAnswering does nothing on nil.
func (c *meteredConn) setAnswering(answering bool) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answering, c.bytes, c.lines = answering, 0, lineCount{}
	c.release() // net/http may be reading already, to learn when the caller goes
}

func (c *meteredConn) release() {
	if c.place != nil {
		c.unfinished.end(c.place)
		c.place = nil
	}
}

// CloseWrite lets net/http deliver a refusal to a caller that is still sending.
func (c *meteredConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}
