package httpapi

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

const (
	// maxUnread bounds the large answers that wait for stalled callers. An answer that several share counts once.
	maxUnread = 64 << 20
	// largeWrite is the size from which a write is counted. The limit on connections bounds the smaller ones.
	largeWrite = 128 << 10
	// sparedWrites is how many of the latest writes go on whatever their size.
	sparedWrites = 8
)

// unread is the large writes under way. Past the limit, the callers that have
// taken longest are disconnected without waiting for writeTimeout.
type unread struct {
	limit  int
	mu     sync.Mutex
	writes list.List // of *write, oldest first
	// sharers counts the writes of each piece of data.
	sharers map[piece]int
	bytes   int
}

type piece struct {
	first *byte
	size  int
}

type write struct {
	conn  net.Conn
	data  piece
	ended bool
}

func (u *unread) begin(conn net.Conn, data []byte) *list.Element {
	u.mu.Lock()
	defer u.mu.Unlock()
	w := &write{conn: conn, data: piece{&data[0], len(data)}}
	if u.sharers[w.data]++; u.sharers[w.data] == 1 {
		u.bytes += w.data.size
	}
	place := u.writes.PushBack(w)
	for u.bytes > u.limit && u.writes.Len() > sparedWrites {
		oldest := u.writes.Front()
		u.remove(oldest)
		go oldest.Value.(*write).conn.Close() // with TLS, closing may wait
	}
	return place
}

func (u *unread) end(place *list.Element) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.remove(place)
}

func (u *unread) remove(place *list.Element) {
	w := u.writes.Remove(place).(*write)
	if w.ended {
		return
	}
	w.ended = true
	if u.sharers[w.data]--; u.sharers[w.data] == 0 {
		delete(u.sharers, w.data)
		u.bytes -= w.data.size
	}
}

// countedWriter tells unread of an answer's large writes.
type countedWriter struct {
	http.ResponseWriter
	unread *unread
	conn   net.Conn
}

func (w countedWriter) Write(data []byte) (int, error) {
	if len(data) >= largeWrite {
		defer w.unread.end(w.unread.begin(w.conn, data))
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap is for http.ResponseController.
func (w countedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
