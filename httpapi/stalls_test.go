package httpapi

import (
	"bufio"
	"container/list"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

func isOpen(conn net.Conn) bool {
	synctest.Wait()
	return conn.SetDeadline(time.Time{}) == nil
}

func TestTheLongestStallMakesWayAndASharedPieceCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStalls(25, 1)
		var places []*list.Element
		begin := func(data piece) net.Conn {
			conn, _ := net.Pipe()
			places = append(places, s.begin(conn, data))
			return conn
		}
		first, shared := begin(piece{new(byte), 10}), piece{new(byte), 10}
		second := begin(shared)
		for range 10 {
			begin(shared)
		}
		if !isOpen(first) {
			t.Error("a caller was disconnected within the limit")
		}
		if begin(piece{new(byte), 10}); isOpen(first) || !isOpen(second) {
			t.Errorf("past the limit, the first is open: %t, and the second: %t", isOpen(first), isOpen(second))
		}
		if !isOpen(begin(piece{new(byte), 100})) {
			t.Error("a piece over the limit was not spared")
		}
		for _, place := range places {
			s.end(place)
		}
		if s.bytes != 0 || len(s.sharers) != 0 {
			t.Errorf("%d bytes are still counted", s.bytes)
		}
	})
}

type connWriter struct {
	http.ResponseWriter
	conn net.Conn
}

func (w connWriter) Write(data []byte) (int, error) { return w.conn.Write(data) }

func TestACallerThatReadsOutlastsLaterOnesThatDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 2 * writeStep
		unread := newStalls(2*size, 1)
		answer := func() net.Conn {
			caller, conn := net.Pipe()
			t.Cleanup(func() { caller.Close() })
			go countedWriter{connWriter{conn: conn}, unread, conn}.Write(make([]byte, size)) //nolint:errcheck // the caller's end tells
			synctest.Wait()
			return caller
		}
		reading, stalled := answer(), answer()
		_, _ = io.CopyN(io.Discard, reading, writeStep)
		synctest.Wait()
		if answer(); !isOpen(reading) || isOpen(stalled) {
			t.Errorf("the reading caller is connected: %t, and the stalled one: %t", isOpen(reading), isOpen(stalled))
		}
	})
}

func TestOnlyLargeUnfinishedHeadersAreDisconnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.New())
		send := func(text string) net.Conn {
			conn := r.pipes.dial("127.0.0.1")
			t.Cleanup(func() { conn.Close() })
			go io.Copy(io.Discard, conn) //nolint:errcheck // isOpen tells
			_, _ = io.WriteString(conn, text)
			synctest.Wait()
			return conn
		}
		const start = "GET /v1/events HTTP/1.1\r\nHost: localhost\r\n"
		long, lines := "Cookie: "+strings.Repeat("x", 15<<10), strings.Repeat("A: b\r\n", 100)
		idle := strings.Replace(start, "/v1/events", "/healthz", 1) + long + "\r\n\r\n"
		spared := map[string]net.Conn{
			"small headers": send(start),
			"a stream":      send(start + long + "\r\n\r\n"),
			"an idle one":   send(idle),
		}
		cut := map[string]net.Conn{
			"a long line":      send(start + long),
			"many lines":       send(start + lines),
			"a second request": send(idle),
		}
		_, _ = io.WriteString(cut["a second request"], start+long)
		for range maxUnfinished/len(long) + 1 {
			spared["the latest"] = send(start + long)
		}
		for name, conn := range spared {
			if !isOpen(conn) {
				t.Errorf("%s: disconnected", name)
			}
		}
		for name, conn := range cut {
			if isOpen(conn) {
				t.Errorf("%s: still connected", name)
			}
		}
	})
}

func TestHeadersMayHaveOnlySoManyLinesHoweverTheyAreSplit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.New())
		const ownLines = 4 // the request's, two headers and the empty one
		for extra, want := range map[int]int{maxHeaderLines - ownLines: 200, maxHeaderLines - ownLines + 1: 400, 10 * maxHeaderLines: 400} {
			head := "GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n" + strings.Repeat("A: b\r\n", extra) + "\r\n"
			text := head + strings.Repeat("x\n", 499) + "x"
			for cut := len(head) - 5; cut <= len(head)+1; cut++ {
				conn := r.pipes.dial("127.0.0.1")
				go io.Copy(conn, io.MultiReader(strings.NewReader(text[:cut]), strings.NewReader(text[cut:]))) //nolint:errcheck // the answer tells
				response, err := http.ReadResponse(bufio.NewReader(conn), nil)
				if err != nil {
					t.Fatal(err)
				}
				conn.Close()
				if response.Body.Close(); response.StatusCode != want {
					t.Errorf("%d lines, split at %d: status %d, want %d", extra+ownLines, cut, response.StatusCode, want)
				}
			}
		}
	})
}
