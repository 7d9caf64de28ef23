package replica

import (
	"sync"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/swim"
)

// roster is the listed members, this one included. It has a lock of its own, because the protocol's goroutine writes it.
type roster struct {
	// changed has a token when a member has another run or status. Only keepSyncing takes it.
	changed chan struct{}

	mu      sync.Mutex
	members map[swim.ID]listing
}

// listing is a member's place in the roster. An unknown member has the zero value, and so counts as alive.
type listing struct {
	name   string
	run    swim.Run
	status swim.Status
}

// MembersChanged takes the protocol's changes. It never waits for a sync.
func (r *Replica) MembersChanged(changes []swim.Change) {
	ro := &r.roster
	ro.mu.Lock()
	defer ro.mu.Unlock()
	for _, change := range changes {
		m := change.New
		now := listing{m.Name, m.Run, m.State.Status}
		if ro.members[m.ID] != now {
			chans.Signal(ro.changed)
		}
		if ro.members[m.ID] = now; now.status == swim.Removed {
			delete(ro.members, m.ID)
		}
	}
}

func (ro *roster) get(id swim.ID) listing {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	return ro.members[id]
}

func (ro *roster) count() int {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	return len(ro.members)
}

// hasPeerBeyond reports whether some other member is listed that is not one of these.
func (ro *roster) hasPeerBeyond(peers map[swim.ID]bool) bool {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	beyond := 0
	for id := range ro.members {
		if !peers[id] {
			beyond++
		}
	}
	return beyond > 1 // this member is one
}

// away returns the names of the members that are not live, in no order.
func (ro *roster) away() (names []string) {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	for _, m := range ro.members {
		if !m.status.Live() {
			names = append(names, m.name)
		}
	}
	return names
}
