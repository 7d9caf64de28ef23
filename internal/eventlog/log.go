// Package eventlog owns the files of a member's log of published events: a
// folder of segments, each written once from start to end and deleted whole.
//
// It decides nothing. What is written and dropped comes from package
// disseminate, through one writer; any number of goroutines may read.
package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/store"

	"github.com/swimd/swimd/disseminate"
)

// Log is an open log.
type Log struct {
	dir       string
	recovered disseminate.Recovered
	writer    writer
	// inherited is the history of the last run that wrote, and inheritedEnd how far it came.
	inherited    History
	inheritedEnd uint64
	damage       []string

	mu sync.Mutex
	// segments holds what is durable. The slice is replaced, never changed.
	segments   []segment
	end        uint64
	observers  []func([]Entry)
	beforeDrop func(first uint64) error
}

// Entry is a record at its place in the log.
type Entry struct {
	*disseminate.Record
	Position uint64
	// Time is when it was written, by the wall clock.
	Time time.Time
}

// End is the position after the entry.
func (e Entry) End() uint64 { return e.Position + e.Len() }

// Open opens the log of a cluster in a data folder that the caller has locked.
// Each cluster has its own, so that renaming one carries no events into another.
func Open(dataDir, cluster string) (*Log, error) {
	l := &Log{dir: filepath.Join(dataDir, "events-"+url.PathEscape(cluster))}
	if err := l.open(); err != nil {
		return nil, fmt.Errorf("cannot open the event log in %s: %w", l.dir, err)
	}
	return l, nil
}

func (l *Log) open() error {
	files, err := os.ReadDir(l.dir) // sorted by name, and so by serial number
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l.writer.history = History{Log: rand.Uint32(), Run: rand.Uint32()}
	for _, file := range files {
		var serial uint64
		if _, err := fmt.Sscanf(file.Name(), "%x.log", &serial); err != nil {
			continue
		}
		if l.writer.serial = serial; file.Name() == segmentName(serial) {
			if err := l.adopt(filepath.Join(l.dir, file.Name())); err != nil {
				return err
			}
		}
	}
	if l.inherited = l.writer.history; len(l.segments) == 0 {
		return nil
	}
	last := &l.segments[len(l.segments)-1]
	lastWrite, err := l.mend(last)
	l.inherited, l.inheritedEnd = last.history, l.end
	if err == nil {
		l.recovered, err = disseminate.Recover(l.outlines(), time.Since(lastWrite))
	}
	return err
}

// adopt takes in an earlier run's segment.
func (l *Log) adopt(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	s := segment{path: path, size: info.Size()}
	head, err := s.head()
	if n := len(l.segments); err == nil && n > 0 && head.Start.Position < l.segments[n-1].first {
		err = errDamaged // it is from another log
	}
	switch {
	case errors.Is(err, errTorn) && s.size <= minSegment:
		return os.Remove(path) // a crash came before its first sync
	case errors.Is(err, errTorn), errors.Is(err, errDamaged):
		l.noteDamage(path, "its events are lost here, and readers get a gap")
		return os.Rename(path, path+asideSuffix)
	case err != nil:
		return err
	default:
		s.history, s.first = head.History, head.Start.Position
		l.segments, l.writer.history.Log = append(l.segments, s), s.history.Log
		return nil
	}
}

const asideSuffix = ".damaged"

func (l *Log) noteDamage(path, loss string) {
	l.damage = append(l.damage, fmt.Sprintf("%s was damaged and is set aside as %s: %s", path, path+asideSuffix, loss))
}

// mend finds the end of the last segment, and makes all before it durable: a
// killed run may have written more than it synced. It returns when that was written.
func (l *Log) mend(s *segment) (lastWrite time.Time, _ error) {
	var size int64
	l.end = s.first
	for f, err := range s.frames(0) {
		if err == nil && size > 0 {
			var entry Entry
			if entry, err = f.entry(l.end); err == nil {
				l.end = entry.End()
			}
		}
		if errors.Is(err, errDamaged) {
			l.noteDamage(s.path, "the events after the damage are fetched again if a peer has them")
			err = copyFile(s.path, s.path+asideSuffix)
		} else if err == nil {
			size, lastWrite = f.end, f.time
			continue
		}
		if err != nil && !errors.Is(err, errTorn) {
			return lastWrite, err
		}
		break
	}
	s.size = size
	file, err := os.OpenFile(s.path, os.O_WRONLY, 0)
	if err != nil {
		return lastWrite, err
	}
	defer file.Close()
	return lastWrite, cmp.Or(file.Truncate(size), file.Sync(), store.SyncDir(l.dir))
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

// Recovered hands over what Open found, for the protocol to start from.
func (l *Log) Recovered() disseminate.Recovered {
	recovered := l.recovered
	l.recovered = disseminate.Recovered{}
	return recovered
}

// Segments returns what is durable now.
func (l *Log) Segments() []disseminate.Segment {
	segments, _ := l.snapshot()
	return exposed(segments)
}

func exposed(segments []segment) []disseminate.Segment {
	list := make([]disseminate.Segment, len(segments))
	for i := range segments {
		list[i] = &segments[i]
	}
	return list
}

func (l *Log) snapshot() (segments []segment, end uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments, l.end
}

// Observe adds a function that sees entries as they become durable, in order:
// after any earlier observer, and before their publishers are answered. It must not block.
func (l *Log) Observe(observer func([]Entry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.observers = append(l.observers, observer)
}

// BeforeDrop names the function that must agree, by returning nil, before the
// files with the entries before a position are deleted. Writing waits for it.
func (l *Log) BeforeDrop(agree func(first uint64) error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.beforeDrop = agree
}

// Problems says, in a sentence each, what Open found damaged.
func (l *Log) Problems() []string { return l.damage }
