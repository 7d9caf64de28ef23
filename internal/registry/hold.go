package registry

import (
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// holderGrace is how long a held instance waits for its holder after a restart of the agent.
const holderGrace = 5 * time.Second

// Hold is a registration that lasts until Release.
type Hold struct {
	// Instance is the instance as it was when the hold began.
	Instance api.LocalInstance

	registry *Registry
	ended    chan struct{}
}

// Hold registers an instance for as long as the caller stays. Always call Release.
func (r *Registry) Hold(id string, reg api.Registration) (hold *Hold, err error) {
	err = r.register(id, reg, api.SourceHeld, func(in *instance) { hold = r.newHold(in) })
	return hold, err
}

func (r *Registry) newHold(in *instance) *Hold {
	in.hold = &Hold{Instance: in.view(), registry: r, ended: make(chan struct{})}
	return in.hold
}

// awaitHolder stands in for a holder that the restart cut off. If it returns, its new hold replaces this one.
func (r *Registry) awaitHolder(in *instance) {
	time.AfterFunc(holderGrace, r.newHold(in).Release)
}

// Ended is closed when the instance is deregistered, expires, or is registered
// by someone else. It is not closed when the agent stops.
func (h *Hold) Ended() <-chan struct{} { return h.ended }

// Release withdraws the instance, unless it has been replaced or the agent is stopping.
func (h *Hold) Release() {
	r := h.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if in := r.instances[h.Instance.ID]; in != nil && in.hold == h && !r.closed {
		r.publisher.Write(r.remove(in))
	}
}

func (in *instance) endHold() {
	if in.hold != nil {
		close(in.hold.ended)
		in.hold = nil
	}
}
