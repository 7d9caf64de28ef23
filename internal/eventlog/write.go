package eventlog

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/swimd/swimd/internal/store"

	"github.com/swimd/swimd/disseminate"
)

// writer is the state of writing. A run appends only to segments that it began.
type writer struct {
	mu      sync.Mutex // held while writing
	history History
	serial  uint64
	file    *os.File
	// The file has its segment up to used, and then zeros up to padded.
	used, padded int64
	// undo takes back a failed write. Until it has, nothing more is written.
	undo func() error
	// dropped are out of the log, and their files wait for BeforeDrop's agreement.
	dropped []segment
	closed  bool
}

const maxPadding = 32 << 10

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Write carries out one step and waits for the disk. It returns the size of
// the last segment. After an error the next step must start a new one.
func (l *Log) Write(w *disseminate.Write) (int64, error) {
	l.writer.mu.Lock()
	defer l.writer.mu.Unlock()
	if l.writer.closed {
		return 0, fs.ErrClosed
	}
	l.drop(w.Drop)
	segments, end := l.snapshot()
	segments = slices.Clone(segments)
	entries := make([]Entry, len(w.Records))
	buf, now := buffers.Get().(*bytes.Buffer), time.Now()
	defer buffers.Put(buf)
	buf.Reset()
	if w.Start != nil {
		l.writer.serial++
		segments = append(segments, segment{path: filepath.Join(l.dir, segmentName(l.writer.serial)), history: l.writer.history, first: end})
		appendFrame(buf, end, now, &head{l.writer.history, w.Start})
	}
	for i, r := range w.Records {
		entries[i] = Entry{r, end, now}
		appendFrame(buf, end, now, r)
		end += r.Len()
	}
	last := &segments[len(segments)-1]
	err := l.writer.extend(last, buf.Bytes())

	l.mu.Lock()
	if err == nil {
		l.segments, l.end = segments, end
	}
	observers := l.observers
	l.mu.Unlock()
	if err == nil && len(entries) > 0 {
		for _, observe := range observers {
			observe(entries)
		}
	}
	return last.Bytes(), err
}

// drop needs no sync: a segment that comes back after a crash is dropped again.
func (l *Log) drop(count int) {
	w := &l.writer
	l.mu.Lock()
	w.dropped = append(w.dropped, l.segments[:count]...)
	l.segments = l.segments[count:]
	kept, agree := l.segments, l.beforeDrop
	l.mu.Unlock()
	if len(w.dropped) == 0 || agree != nil && agree(kept[0].first) != nil {
		return
	}
	for _, s := range w.dropped {
		_ = os.Remove(s.path) // as is one that cannot be removed now
	}
	w.dropped = nil
}

// extend appends to a segment durably, or leaves it as it was.
func (w *writer) extend(s *segment, data []byte) (err error) {
	if err := w.tidy(); err != nil || len(data) == 0 {
		return err
	}
	if size := s.size; size == 0 {
		w.undo, err = func() error { return remove(s.path) }, w.begin(s.path, data)
	} else {
		w.undo, err = func() error { return w.file.Truncate(size) }, w.writeAt(data, size)
	}
	if err != nil {
		_ = w.tidy() // the next write tries again
		return err
	}
	s.size += int64(len(data))
	w.undo, w.used = nil, s.size
	return nil
}

func (w *writer) tidy() error {
	if w.undo == nil {
		return nil
	}
	err := w.undo()
	if err == nil {
		w.undo = nil
	}
	return err
}

func (w *writer) begin(path string, data []byte) error {
	dir := filepath.Dir(path)
	if w.file == nil {
		if err := cmp.Or(os.MkdirAll(dir, 0o700), store.SyncDir(filepath.Dir(dir))); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_DSYNC, 0o600)
	if err != nil {
		return err
	}
	w.closeFile()
	w.file = file
	return cmp.Or(w.writeAt(data, 0), store.SyncDir(dir))
}

// writeAt returns once the data is durable. Where it makes the file longer it adds zeros
// too, so that the next small writes need not wait for the file system's journal.
func (w *writer) writeAt(data []byte, offset int64) error {
	if end := offset + int64(len(data)); end > w.padded && len(data) < maxPadding {
		w.padded = end + min(end, maxPadding)
		w.padded += -w.padded & (minSegment - 1)
		data = append(data, make([]byte, w.padded-end)...)
	}
	_, err := w.file.WriteAt(data, offset)
	return err
}

func (w *writer) closeFile() {
	if w.file != nil {
		_ = w.file.Truncate(w.used) // readers stop at the zeros anyway
		w.file.Close()
	}
	w.file, w.used, w.padded = nil, 0, 0
}

func remove(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return nil //nolint:nilerr // it was never made
	}
	return os.Remove(path)
}

// Close waits for a write under way, and refuses later ones.
func (l *Log) Close() {
	l.writer.mu.Lock()
	defer l.writer.mu.Unlock()
	l.writer.closed = true
	l.writer.closeFile()
}
