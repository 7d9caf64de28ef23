package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"
)

// maxDirectBody fits in a socket's buffer, so that an early refusal cannot cut its writing short.
const maxDirectBody = 4 << 10

// direct makes small requests on a Unix socket from the caller's own goroutine.
// http.Transport passes each through two more, which is much of the cost of reading a value.
type direct struct {
	sockets *sockets
	idle    chan *directConn
}

type directConn struct {
	net.Conn
	in  *bufio.Reader
	out *bufio.Writer
}

// suitsDirect picks the requests that come in numbers, and whose answers are short: those for one value, and acks.
func suitsDirect(req *http.Request) bool {
	path := req.URL.Path
	return req.ContentLength <= maxDirectBody && (strings.HasPrefix(path, valuePath("")) || strings.HasPrefix(path, groupPath("")) && strings.HasSuffix(path, "/ack"))
}

// roundTrip returns an answer that has been read whole.
func (d *direct) roundTrip(req *http.Request) (*http.Response, error) {
	for ctx := req.Context(); ctx.Err() == nil; {
		conn, kept, err := d.connect(ctx)
		if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(ctx, func() { conn.Close() })
		resp, sent, err := conn.exchange(req)
		if d.release(conn, stop() && err == nil && !resp.Close); err == nil {
			return resp, nil
		}
		// The agent has closed a connection that was idle. A write is repeated only if none of it left.
		closed := errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.ErrUnexpectedEOF)
		if !kept || !closed || sent && req.Method != http.MethodGet {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		req.Body, _ = req.GetBody() // it is in memory
	}
	return nil, context.Cause(req.Context())
}

func (d *direct) connect(ctx context.Context) (_ *directConn, kept bool, _ error) {
	select {
	case conn := <-d.idle:
		return conn, true, nil
	default:
	}
	conn, err := d.sockets.dial(ctx, "", "")
	if err != nil {
		return nil, false, err
	}
	return &directConn{conn, bufio.NewReader(conn), bufio.NewWriterSize(conn, 2*maxDirectBody)}, false, nil
}

func (d *direct) release(conn *directConn, sound bool) {
	if sound {
		select {
		case d.idle <- conn:
			return
		default:
		}
	}
	conn.Close()
}

func (d *direct) close() {
	for {
		select {
		case conn := <-d.idle:
			conn.Close()
		default:
			return
		}
	}
}

func (c *directConn) exchange(req *http.Request) (_ *http.Response, sent bool, _ error) {
	if err := cmp.Or(c.SetDeadline(time.Now().Add(answerTimeout)), req.Write(c.out), c.out.Flush()); err != nil {
		return nil, false, err
	}
	resp, err := http.ReadResponse(c.in, req)
	if err != nil {
		return nil, true, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, true, err
}
