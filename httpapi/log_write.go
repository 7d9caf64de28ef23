package httpapi

import (
	"errors"
	"net/http"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/gossip"
)

// statusOfLogRefusal has the errors after which the log does not hold the write.
var statusOfLogRefusal = map[error]int{
	disseminate.ErrBusy:          http.StatusTooManyRequests,
	disseminate.ErrDisk:          http.StatusServiceUnavailable,
	disseminate.ErrKeyReused:     http.StatusUnprocessableEntity,
	disseminate.ErrNotDelivered:  http.StatusConflict,
	disseminate.ErrTooFewMembers: http.StatusServiceUnavailable,
}

// logWrite words the failures of a route that writes to the event log.
type logWrite struct {
	// refused says what was not done. unsettled says what is in doubt after a write that did not end, and what to do.
	refused, unsettled string
}

// problem returns any error that is not the log's as it is.
func (l logWrite) problem(err error) error {
	for cause, status := range statusOfLogRefusal {
		if errors.Is(err, cause) {
			return problem(status, "%s, because %v", l.refused, err)
		}
	}
	switch {
	case errors.Is(err, gossip.ErrUnsettled):
		return problem(http.StatusGatewayTimeout, "%v, so %s", gossip.ErrUnsettled, l.unsettled)
	case errors.Is(err, disseminate.ErrTooFewAcks):
		return problem(http.StatusGatewayTimeout, "%v", err)
	}
	return err
}
