// Package kv owns the shared values: what a version is, how two copies merge,
// and which local writes are allowed.
//
// The state is each key's live versions, and the set of every id ever seen. An
// id that is seen and not live is dead, so a deleted key leaves no tombstone.
// It reaches the disk and its peers only through package replica, and knows nothing of HTTP.
package kv

import (
	"sync"
	"sync/atomic"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/recent"
	"github.com/swimd/swimd/internal/store"
)

// topic is that of the notes.
const topic = "kv"

// Replica is what the values need of replica.Replica.
type Replica interface {
	Commit(topic string, note []byte, urgent bool) error
	Ready() <-chan struct{}
}

// Store is this member's copy of the values, and a replica.Part. It is safe for concurrent use.
type Store struct {
	replica Replica
	tables  tables
	// view is all that readers touch, so they wait for nothing.
	view   atomic.Pointer[View]
	writer writer
	live   recent.Cache[liveAsOf]
	// wholeBytes is a field so that tests can make a small vector count as large.
	wholeBytes int

	mu       sync.Mutex
	state    state
	observer func([]Change, *View)
}

// Open reads the values that the member with this name last saved for a cluster.
func Open(disk *store.Store, cluster, self string, replica Replica) (*Store, error) {
	s := newStore(cluster, self, replica)
	return s, s.load(disk)
}

func newStore(cluster, self string, replica Replica) *Store {
	s := &Store{replica: replica, tables: tablesOf(cluster), writer: newWriter(), state: newState(self), wholeBytes: wholeBytes}
	s.publish()
	return s
}

// View returns the values as they are now.
func (s *Store) View() *View { return s.view.Load() }

// Ready is closed once a key that this copy lacks can be taken not to exist.
func (s *Store) Ready() <-chan struct{} { return s.replica.Ready() }

// IsReady reports whether Ready is closed.
func (s *Store) IsReady() bool { return chans.Closed(s.Ready()) }

// Observe names the one function that is shown each run of changes, in order, with
// the view that follows them. Its first call is now, with none. It must not block.
func (s *Store) Observe(observer func([]Change, *View)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observer = observer
	observer(nil, s.View())
}

// publish shows readers the state before it tells the observer, so whoever hears of a change can read it.
func (s *Store) publish() {
	view, changes := s.state.freeze()
	s.view.Store(view)
	if s.observer != nil {
		s.observer(changes, view)
	}
}
