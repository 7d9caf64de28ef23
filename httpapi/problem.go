package httpapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/registry"
)

func problem(status int, format string, args ...any) *api.Problem {
	return &api.Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

var errNotSynced = problem(http.StatusServiceUnavailable,
	"the agent has not heard from its cluster yet, so it cannot tell: try again, and if this lasts see `swimd status`")

var statusOfRefusal = map[error]int{
	registry.ErrInvalid:   http.StatusBadRequest,
	registry.ErrForbidden: http.StatusForbidden,
	registry.ErrNotFound:  http.StatusNotFound,
	registry.ErrConflict:  http.StatusConflict,
	registry.ErrLimit:     http.StatusRequestEntityTooLarge,
	registry.ErrStorage:   http.StatusServiceUnavailable,
}

// withStatus makes a problem of an error that has one of these causes, and returns any other as it is.
func withStatus(err error, statuses map[error]int) error {
	for cause, status := range statuses {
		if errors.Is(err, cause) {
			return problem(status, "%v", err)
		}
	}
	return err
}

func problemOf(err error) *api.Problem {
	if p, ok := errors.AsType[*api.Problem](withStatus(err, statusOfRefusal)); ok {
		return p
	}
	return problem(http.StatusInternalServerError, "%v", err)
}

func writeProblem(w http.ResponseWriter, err error) {
	p := problemOf(err)
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="swimd"`)
		w.Header().Set("Connection", "close") // a stranger may not keep a place
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Connection", "close")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_, _ = w.Write(encode(p)) // a caller that has gone cannot be told
}
