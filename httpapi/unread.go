package httpapi

import (
	"net"
	"net/http"
	"slices"
)

const (
	// maxUnread bounds the large answers that wait for stalled callers. An answer that several share counts once.
	maxUnread = 16 << 20
	// sparedAnswers is how many may wait whatever their size, since a large cluster's snapshot is megabytes long.
	sparedAnswers = 8
	// largeWrite is the size from which a write is counted. The limit on connections bounds the smaller ones.
	largeWrite = 128 << 10
	// writeStep is how much a caller must take to count as reading.
	writeStep = 256 << 10
)

// countedWriter counts an answer's large writes as unread while they are under way.
type countedWriter struct {
	http.ResponseWriter
	unread *stalls
	conn   net.Conn
}

func (w countedWriter) Write(data []byte) (written int, _ error) {
	if len(data) < largeWrite {
		return w.ResponseWriter.Write(data)
	}
	place := w.unread.begin(w.conn, piece{&data[0], len(data)})
	defer w.unread.end(place)
	for step := range slices.Chunk(data, writeStep) {
		n, err := w.ResponseWriter.Write(step)
		if written += n; err != nil {
			return written, err
		}
		w.unread.advance(place)
	}
	return written, nil
}

// Unwrap is for http.ResponseController.
func (w countedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
