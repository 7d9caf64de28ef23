package replica

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/store"
)

const (
	// A checkpoint is saved this long after a change, or once the log has grown by
	// replayBytes. The log has the changes meanwhile, so these only bound the work of a start.
	saveAfter   = 10 * time.Second
	replayBytes = 8 << 20
	readBytes   = 256 << 10
	nothing     = math.MaxUint64
)

// checkpoints is keyed by the cluster's name, as logs are.
const checkpoints store.Table[checkpoint] = "checkpoints"

// checkpoint says how much of the log the saved state takes in.
type checkpoint struct {
	History  eventlog.History `cbor:"1,keyasint"`
	Position uint64           `cbor:"2,keyasint"`
	// Synced says that the state has at some time been up to date with the cluster's.
	Synced bool `cbor:"3,keyasint,omitempty"`
}

type saver struct {
	cluster string
	// soon asks for a checkpoint after saveAfter, and now for one at once.
	soon, now chan struct{}

	// writing is held while a checkpoint is made. failed is one that the disk refused.
	writing sync.Mutex
	failed  []store.Edit

	mu       sync.Mutex
	position uint64
	// unsaved is the position of the first entry whose effects are in no checkpoint, or nothing.
	unsaved uint64
	grown   int
	synced  bool
}

func newSaver(cluster string) saver {
	return saver{cluster: cluster, soon: make(chan struct{}, 1), now: make(chan struct{}, 1), unsaved: nothing}
}

// replay shows the parts whatever the last checkpoint does not take in.
func (r *Replica) replay(ranBefore bool) error {
	all, err := checkpoints.Load(r.store)
	if err != nil {
		return err
	}
	saved, found := all[r.saver.cluster]
	first, end := r.eventLog.Bounds()
	if r.saver.synced = saved.Synced; found && r.eventLog.Knows(saved.History, saved.Position) {
		first = max(first, saved.Position)
	}
	for reader := r.eventLog.NewReader(first); reader.Position < end; {
		entries, _, err := reader.Read(readBytes) // the first sync makes up for a loss
		if err != nil {
			return err
		}
		if len(entries) > 0 {
			r.follow(entries)
		}
	}
	if r.saver.position = end; !found {
		// Every run leaves a checkpoint, so an earlier one was of a release without shared state. It was up to
		// date with a cluster that had none, and as a newcomer it would wait for every member that is away.
		if r.saver.synced = ranBefore; r.Save() != nil {
			chans.Signal(r.saver.soon) // status shows the error
		}
	}
	return nil
}

func (s *saver) followed(from, to uint64, size int, changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.position, s.grown = to, s.grown+size; s.grown >= replayBytes {
		chans.Signal(s.now)
	}
	if changed && s.unsaved == nothing {
		s.unsaved = from
		chans.Signal(s.soon)
	}
}

// markSynced reports whether that is news.
func (s *saver) markSynced() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.synced
	s.synced = true
	return !was
}

func (s *saver) everSynced() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.synced
}

func (r *Replica) keepSaving(ctx context.Context) {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.saver.soon:
			if due == nil {
				due = time.After(saveAfter)
			}
			continue
		case <-r.saver.now:
		case <-due:
		}
		if due = nil; r.Save() != nil {
			due = time.After(saveAfter) // status shows the error
		}
	}
}

// saveBefore makes sure that no entry before a position is needed any more.
func (r *Replica) saveBefore(position uint64) error {
	s := &r.saver
	s.writing.Lock()
	s.mu.Lock()
	needed := s.unsaved < position || s.failed != nil
	s.mu.Unlock()
	s.writing.Unlock()
	if !needed {
		return nil
	}
	return r.Save()
}

// Save writes a checkpoint now.
func (r *Replica) Save() error {
	s := &r.saver
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := r.store.Write(s.failed...); err != nil {
		return err
	}
	// The position is read first: the parts may then be ahead of it, but never behind.
	s.mu.Lock()
	edits := []store.Edit{checkpoints.Put(s.cluster, checkpoint{r.eventLog.HistoryAt(s.position), s.position, s.synced})}
	s.unsaved, s.grown = nothing, 0
	s.mu.Unlock()
	for _, part := range r.parts {
		edits = append(edits, part.Changes()...)
	}
	err := r.store.Write(edits...)
	if s.failed = nil; err != nil {
		s.failed = edits
	}
	return err
}
