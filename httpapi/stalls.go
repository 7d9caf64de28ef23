package httpapi

import (
	"container/list"
	"net"
	"sync"
)

// stalls bounds the memory that is held while the agent waits for callers. Past
// the limit, those that have been still longest are disconnected before their timeout.
type stalls struct {
	limit int
	// spared is how many pieces may be held whatever their size.
	spared int

	mu    sync.Mutex
	waits list.List // of *stall, the longest still first
	// sharers counts the waits that hold each piece.
	sharers map[piece]int
	bytes   int
}

// piece is some memory, known by its address. One that several callers share counts once.
type piece struct {
	first *byte
	size  int
}

type stall struct {
	conn  net.Conn
	data  piece
	ended bool
}

func newStalls(limit, spared int) *stalls {
	return &stalls{limit: limit, spared: spared, sharers: map[piece]int{}}
}

func (s *stalls) begin(conn net.Conn, data piece) *list.Element {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sharers[data]++; s.sharers[data] == 1 {
		s.bytes += data.size
	}
	place := s.waits.PushBack(&stall{conn: conn, data: data})
	for s.bytes > s.limit && len(s.sharers) > s.spared {
		longest := s.waits.Front()
		s.remove(longest)
		go longest.Value.(*stall).conn.Close() // with TLS, closing may wait
	}
	return place
}

// advance notes that a caller has made progress.
func (s *stalls) advance(place *list.Element) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waits.MoveToBack(place)
}

// end may be called more than once.
func (s *stalls) end(place *list.Element) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(place)
}

func (s *stalls) remove(place *list.Element) {
	w := s.waits.Remove(place).(*stall)
	if w.ended {
		return
	}
	w.ended = true
	if s.sharers[w.data]--; s.sharers[w.data] == 0 {
		delete(s.sharers, w.data)
		s.bytes -= w.data.size
	}
}
