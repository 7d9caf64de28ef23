package kv

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/idset"
)

// noteBytes bounds a note, but for its last write.
const noteBytes = 768 << 10

// enoughWrites make a note worth writing without a look for more.
const enoughWrites = 256

// Why a write can be refused. Its other errors are those of Replica.Commit.
var (
	ErrCondition = errors.New("nothing was written")
	ErrFull      = errors.New("nothing was written, because the shared values are full")
	ErrNotReady  = errors.New("nothing was written, because this agent does not hold the key and has not had the cluster's values yet")
)

// Any is the tag that stands for every version.
const Any = "*"

// Condition is what a write asks of this member's copy of its key. The zero value asks nothing.
type Condition struct {
	// Match, unless empty, must have the key's tag. NoneMatch must not.
	Match, NoneMatch []string
}

// Matches reports whether a key exists, with one of these tags.
func (e *Entry) Matches(tags []string) bool {
	return e != nil && len(tags) > 0 && (slices.Contains(tags, Any) || slices.Contains(tags, e.Tag()))
}

// Check returns an ErrCondition that says what the key is instead, or nil.
func (c Condition) Check(e *Entry) error {
	switch {
	case len(c.Match) > 0 && e == nil:
		return fmt.Errorf("%w, because the key does not exist on this agent", ErrCondition)
	case len(c.Match) > 0 && !e.Matches(c.Match), e.Matches(c.NoneMatch):
		return fmt.Errorf("%w, because the key exists with version %s on this agent: read it again, and decide anew", ErrCondition, e.Tag())
	}
	return nil
}

// write is a request, and then its outcome.
type write struct {
	key       string
	value     []byte
	deletes   bool
	condition Condition

	done   chan struct{}
	result *Entry
	err    error
}

// writer commits the writes that came during one commit together in the next.
type writer struct {
	mu    sync.Mutex
	queue []*write
	// committing is the note that is on its way to the disk, or nil.
	committing atomic.Pointer[encodedNote]

	// Whoever has put a token in turn commits, and owns the rest.
	turn chan struct{}
	// last is the id of this writer's latest version.
	last idset.ID
	now  func() time.Time
}

type encodedNote struct {
	note
	body []byte
}

func newWriter() writer {
	return writer{turn: make(chan struct{}, 1), last: newWriterID(), now: time.Now}
}

// newWriterID is random and never saved, so that not even a restored backup repeats an id.
func newWriterID() idset.ID { return idset.ID{Origin: disseminate.Origin(rand.Uint64())} }

// Put replaces the versions of a key that this member holds, and returns the
// new tag once that is on the disk. The caller has checked the key and the value's size.
func (s *Store) Put(key string, value []byte, c Condition) (tag string, _ error) {
	w := &write{key: key, value: value, condition: c}
	if s.submit(w); w.err != nil {
		return "", w.err
	}
	return w.result.Tag(), nil
}

// Delete removes the versions of a key that this member holds, if there are any.
func (s *Store) Delete(key string, c Condition) error {
	w := &write{key: key, deletes: true, condition: c}
	s.submit(w)
	return w.err
}

func (s *Store) submit(w *write) {
	w.done = make(chan struct{})
	s.writer.mu.Lock()
	s.writer.queue = append(s.writer.queue, w)
	s.writer.mu.Unlock()
	for !chans.Closed(w.done) {
		select {
		case <-w.done:
		case s.writer.turn <- struct{}{}:
			s.commitNext()
			<-s.writer.turn
		}
	}
}

// collect lets the callers that can run just now add their writes first, since a note costs every
// member far more than a write in it does. It never waits for one that has yet to arrive.
func (wr *writer) collect() (waiting []*write) {
	for count := 0; ; count = len(waiting) {
		wr.mu.Lock()
		waiting = wr.queue
		wr.mu.Unlock()
		if len(waiting) <= max(count, 1) || len(waiting) >= enoughWrites {
			return waiting
		}
		runtime.Gosched()
	}
}

// commitNext settles as many of the waiting writes as fit in a note.
func (s *Store) commitNext() {
	wr := &s.writer
	waiting := wr.collect()

	dr := draft{ready: s.IsReady(), view: s.View(), ahead: map[string]*Entry{}, last: wr.last, now: wr.now}
	taken := 0
	for ; taken < len(waiting) && dr.size < noteBytes; taken++ {
		w := waiting[taken]
		w.result, w.err = dr.add(w)
	}
	var err error
	if len(dr.note.Deltas) > 0 {
		err = s.commit(&dr)
	}
	for _, w := range waiting[:taken] {
		if err != nil {
			w.err = err // even a refusal may have rested on a write ahead of it
		}
		close(w.done)
	}
	wr.mu.Lock()
	wr.queue = slices.Delete(wr.queue, 0, taken)
	wr.mu.Unlock()
}

func (s *Store) commit(dr *draft) error {
	wr, body := &s.writer, encode(dr.note)
	wr.committing.Store(&encodedNote{dr.note, body})
	defer wr.committing.Store(nil)
	err := s.replica.Commit(topic, body, false)
	switch {
	case err == nil:
		wr.last = dr.last
	case errors.Is(err, disseminate.ErrBusy):
		// It never entered the log, so its ids are free. A new writer would be in every member's vector for good.
	default:
		wr.last = newWriterID() // the note may yet turn up, or never
	}
	return err
}

// draft is a note in the making, and the values as they will be after it.
type draft struct {
	last  idset.ID
	now   func() time.Time
	ready bool
	view  *View
	ahead map[string]*Entry
	grown int
	note  note
	size  int
}

func (dr *draft) add(w *write) (after *Entry, _ error) {
	before, written := dr.ahead[w.key]
	if !written {
		before = dr.view.Get(w.key)
	}
	if before == nil && !dr.ready && (w.deletes || len(w.condition.Match) > 0) {
		return nil, fmt.Errorf("%w: try again, and if this lasts see `swimd status`", ErrNotReady)
	}
	if err := w.condition.Check(before); err != nil || w.deletes && before == nil {
		return nil, err
	}
	d := delta{Key: w.key}
	for _, v := range before.live() {
		d.Dead = append(d.Dead, v.ID)
	}
	id := dr.last
	if !w.deletes {
		id.Seq++
		after = newEntry(w.key, []version{{ID: id, Value: bytes.Clone(w.value), Time: dr.now().UnixNano(), Past: pastOf(id, before.live())}})
		d.Put = &after.versions[0]
	}
	growth := after.Size() - before.Size()
	if total := dr.view.Counts.Bytes + dr.grown + growth; growth > 0 && total > api.MaxValuesBytes {
		return nil, fmt.Errorf("%w: they would be %d bytes, and the limit is %d; delete some (each counts as at least %d bytes)", ErrFull, total, api.MaxValuesBytes, minCharge)
	}
	dr.last, dr.ahead[w.key], dr.grown = id, after, dr.grown+growth
	dr.note.Deltas, dr.size = append(dr.note.Deltas, d), dr.size+d.encodedSize()
	return after, nil
}
