package httpapi

import (
	"net/http"
	"time"
)

// stream is a response that stays open. The server's WriteTimeout would cover
// all of it, so each write gets a deadline of its own instead.
type stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

func openStream(w http.ResponseWriter, contentType string) stream {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds frames back
	return stream{w, http.NewResponseController(w)}
}

// send writes and flushes, and reports whether the caller is still reading.
func (s stream) send(parts ...[]byte) bool {
	s.renew()
	for _, part := range parts {
		if _, err := s.w.Write(part); err != nil {
			return false
		}
	}
	return s.control.Flush() == nil
}

// end lets the server write the last chunk, however long the stream was quiet.
func (s stream) end() { s.renew() }

func (s stream) renew() {
	_ = s.control.SetWriteDeadline(time.Now().Add(writeTimeout)) // on a closed connection the write fails too
}
