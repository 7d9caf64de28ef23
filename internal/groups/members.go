package groups

import (
	"sync"
	"time"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/swim"
)

// departureGrace keeps a member that left in order in the view, in case its notice overtook its last note.
const departureGrace = 250 * time.Millisecond

// members is the live runs. It has a lock of its own, because the protocol's goroutine writes it.
type members struct {
	// changed has a token when a run has come or gone.
	changed chan struct{}

	mu     sync.Mutex
	nonces map[string]uint32
	// unwritable are live, but can write no note, and so count as failed.
	unwritable map[string]bool
}

// MembersChanged takes the protocol's changes. It never waits for a group.
func (gs *Groups) MembersChanged(changes []swim.Change) {
	for _, change := range changes {
		m := change.New
		switch r := (run{Member: m.Name, Nonce: m.Run.Nonce}); {
		case m.State.Status.Live():
			gs.members.add(r, catalog.Unwritable(m))
		case m.State.Verdict == nil && gs.members.live(r):
			time.AfterFunc(departureGrace, func() { gs.members.remove(r) })
		default:
			gs.members.remove(gs.members.runOf(m.Name))
		}
	}
}

func (m *members) add(r run, unwritable bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.has(r) && m.unwritable[r.Member] == unwritable {
		return
	}
	m.nonces[r.Member] = r.Nonce
	if delete(m.unwritable, r.Member); unwritable {
		m.unwritable[r.Member] = true
	}
	chans.Signal(m.changed)
}

func (m *members) remove(r run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.has(r) {
		delete(m.nonces, r.Member)
		delete(m.unwritable, r.Member)
		chans.Signal(m.changed)
	}
}

func (m *members) has(r run) bool {
	nonce, found := m.nonces[r.Member]
	return found && nonce == r.Nonce
}

func (m *members) live(r run) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.has(r) && !m.unwritable[r.Member]
}

func (m *members) runOf(name string) run {
	m.mu.Lock()
	defer m.mu.Unlock()
	return run{Member: name, Nonce: m.nonces[name]}
}

func (m *members) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.nonces)
}

// witnesses returns the two runs, or the one, that every member picks for a group.
// One member that comes or goes leaves one of them in place.
func (m *members) witnesses(group string) []run {
	m.mu.Lock()
	defer m.mu.Unlock()
	var best [2]run
	var scores [2]uint64
	seed := hash(group)
	for name, nonce := range m.nonces {
		r, score := run{Member: name, Nonce: nonce}, mix(seed^hash(name))
		for i := range best {
			if score > scores[i] && !m.unwritable[name] {
				best[i], r, scores[i], score = r, best[i], score, scores[i]
			}
		}
	}
	return best[:min(len(best), len(m.nonces)-len(m.unwritable))]
}
