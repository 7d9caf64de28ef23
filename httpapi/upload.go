package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
)

const (
	// maxUploads bounds the bytes of all the large bodies under way.
	maxUploads = 32 << 20
	// smallBody is the size up to which a body is always taken, so that stalled uploads stop no heartbeat.
	smallBody = 8 << 10
)

// reserve sets aside room for a body of at most limit bytes, which an error calls what.
// It returns how much, which the caller subtracts from s.uploads once it is done with the body.
func (s *Server) reserve(r *http.Request, what string, limit int64) (int64, error) {
	size := r.ContentLength
	switch {
	case size > limit:
		return 0, problem(http.StatusRequestEntityTooLarge, "the %s is %d bytes, and the limit is %d", what, size, limit)
	case size < 0:
		size = limit
	case size <= smallBody:
		return 0, nil
	}
	if s.uploads.Add(size) > maxUploads {
		s.uploads.Add(-size)
		return 0, problem(http.StatusTooManyRequests, "nothing was done, because other requests under way take up the limit of %d bytes: try again shortly", maxUploads)
	}
	return size, nil
}

// withBody reads a request's body, and counts it against maxUploads until use returns.
func (s *Server) withBody(w http.ResponseWriter, r *http.Request, what string, limit int64, use func(body []byte) error) error {
	reserved, err := s.reserve(r, what, limit)
	if err != nil {
		return err
	}
	defer s.uploads.Add(-reserved)
	conn, body := callerOf(r).conn, bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	s.conns.setWaiting(conn, true)
	_, err = io.Copy(body, http.MaxBytesReader(w, r.Body, limit))
	s.conns.setWaiting(conn, false)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem(http.StatusRequestEntityTooLarge, "the %s is over the limit of %d bytes", what, limit)
	} else if err != nil {
		return problem(http.StatusBadRequest, "nothing was done, because the body did not arrive whole (%v): send it again", err)
	}
	return use(body.Bytes())
}
