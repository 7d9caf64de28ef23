package httpapi

import (
	"net/http"
	"time"

	"github.com/swimd/swimd/internal/chans"
)

// Before the first sync of values and groups, a request that cannot be answered
// waits readWait for it, and a write of a value writeWait.
const readWait, writeWait = time.Second, 2 * time.Second

// awaitSync reports whether the first sync of the shared state, which closes the channel, came in time.
func awaitSync(r *http.Request, ready <-chan struct{}, patience time.Duration) bool {
	if !chans.Closed(ready) {
		select {
		case <-ready:
		case <-time.After(patience):
		case <-r.Context().Done():
		}
	}
	return chans.Closed(ready)
}
