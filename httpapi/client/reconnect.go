package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/swimd/swimd/internal/wait"

	"github.com/swimd/swimd/httpapi/api"
)

// The longest pause is well inside the seconds for which a restarted agent keeps a held instance.
const (
	firstPause   = 10 * time.Millisecond
	longestPause = 500 * time.Millisecond
)

var errStreamEnded = errors.New("lost the connection to the agent")

// Notify is told nil whenever a stream has opened, and once for each outage why
// it is closed. It is called from the goroutine that called Follow, Hold or Consume.
type Notify func(outage error)

// keepOpen reopens a stream until ctx ends, the agent refuses it, or read fails.
// Read returns nil when the stream has merely ended.
func keepOpen(ctx context.Context, notify Notify, open func() (io.ReadCloser, error), read func(io.Reader) error) error {
	if notify == nil {
		notify = func(error) {}
	}
	reported := false
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		body, outage := open()
		if refused(outage) {
			return outage
		}
		if outage == nil {
			notify(nil)
			err := read(body)
			body.Close()
			if err != nil {
				return err
			}
			outage, reported, pause = errStreamEnded, false, firstPause
		}
		if !reported && ctx.Err() == nil {
			notify(outage)
			reported = true
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

// refused reports whether asking again would get the same error.
func refused(err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && problem.Status < http.StatusInternalServerError && problem.Status != http.StatusTooManyRequests
}
