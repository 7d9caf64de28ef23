package eventlog

import (
	"slices"
	"sort"

	"github.com/swimd/swimd/disseminate"
)

// History tells apart the logs in which one position means different things:
// those of two agents, or one's before and after it was restored from a backup.
type History struct {
	_ struct{} `cbor:",toarray"`
	// Log is made with the first segment, and Run at each start.
	Log, Run uint32
}

// HistoryAt returns a history under which this and every later run Knows a position.
// This run's will not do for what it inherited: it may end before it has written anything.
func (l *Log) HistoryAt(position uint64) History {
	if position <= l.inheritedEnd {
		return l.inherited
	}
	return l.writer.history
}

// Bounds returns the positions of the oldest entry, and after the newest.
func (l *Log) Bounds() (first, end uint64) {
	segments, end := l.snapshot()
	if len(segments) == 0 {
		return 0, 0
	}
	return segments[0].first, end
}

// Floor returns the oldest checkpoint: all that it covers has been dropped. It is nil if there is none to be read just now.
func (l *Log) Floor() (*disseminate.Checkpoint, error) {
	if segments, _ := l.snapshot(); len(segments) > 0 {
		return segments[0].Start()
	}
	return nil, nil
}

// Seek returns the position of the last checkpoint that a reader is past, or else the oldest position.
func (l *Log) Seek(past func(*disseminate.Checkpoint) bool) uint64 {
	segments, end := l.snapshot()
	if len(segments) == 0 {
		return end
	}
	return segments[disseminate.LastPassed(exposed(segments), past)].first
}

// Knows reports whether a position in a history is one in this log, even if one that has been dropped.
func (l *Log) Knows(h History, position uint64) bool {
	segments, end := l.snapshot()
	for _, s := range slices.Backward(segments) {
		if s.history == h {
			return position <= end
		}
		end = s.first
	}
	return h.Log == l.writer.history.Log && position <= end
}

// Reader reads a log in order. It holds no file and no entries, so one that stops costs nothing.
type Reader struct {
	// Position is where the next read starts. It may be within a batch, and may be set.
	Position uint64

	log *Log
	// The last read ended at this position, and offset of this file.
	reached uint64
	path    string
	offset  int64
}

// NewReader returns a reader at a position.
func (l *Log) NewReader(position uint64) *Reader { return &Reader{Position: position, log: l} }

// Loss is a stretch of the log that a reader has passed over.
type Loss struct {
	// Floor is the oldest checkpoint, if the stretch was dropped. It is nil if the stretch was damaged.
	Floor *disseminate.Checkpoint
	// Next is the checkpoint that follows a damaged stretch, if there is one.
	Next *disseminate.Checkpoint
}

// Read moves past the next entries, about this many bytes of them, or else
// past a loss. At the end of the log it returns neither.
func (r *Reader) Read(bytes int) ([]Entry, *Loss, error) {
	segments, end := r.log.snapshot()
	if r.Position >= end {
		return nil, nil, nil
	}
	next := sort.Search(len(segments), func(i int) bool { return segments[i].first > r.Position })
	if next == 0 {
		floor, err := segments[0].Start()
		if err != nil {
			return nil, nil, err
		}
		r.Position = segments[0].first
		return nil, &Loss{Floor: floor}, nil
	}
	entries, err := r.scan(&segments[next-1], bytes)
	if len(entries) > 0 {
		return entries, nil, nil
	}
	if err != nil && !unreadable(err) {
		return nil, nil, err
	}
	if first, _ := r.log.Bounds(); first > r.Position {
		return r.Read(bytes) // it was dropped just now
	}
	loss := &Loss{}
	if r.Position = end; next < len(segments) {
		r.Position = segments[next].first
		loss.Next, _ = segments[next].Start() // the next read meets the error
	}
	return nil, loss, nil
}

func (r *Reader) scan(s *segment, bytes int) (entries []Entry, _ error) {
	if r.path != s.path || r.reached > r.Position {
		r.path, r.offset, r.reached = s.path, 0, s.first
	}
	for f, err := range s.records(r.offset) {
		var entry Entry
		if err == nil {
			entry, err = f.entry(r.reached)
		}
		if err != nil {
			return entries, err
		}
		if r.offset, r.reached = f.end, entry.End(); r.reached > r.Position {
			entries, r.Position = append(entries, entry), r.reached
			if bytes -= len(f.cbor); bytes <= 0 {
				break
			}
		}
	}
	return entries, nil
}
