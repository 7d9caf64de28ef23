package feed

import (
	"fmt"
	"strconv"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/topic"
)

// batchBytes bounds what one call of EventSubscription.Next returns, but for its last event.
const batchBytes = 64 << 10

// A cursor's first letter says whether its stream takes backfill: the events from before this member's log began.
const (
	liveCursor   = 'e'
	oldestCursor = 'o'
	cursorFormat = "%c%08x%08x-"
)

// alwaysReady is closed.
var alwaysReady = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// EventSubscription is one reader's place among the published events. It is used as a Subscription is.
type EventSubscription struct {
	events *Events
	topics topic.Filter
	mode   rune
	// prefix is all of a cursor but the position, for a position in history.
	history  eventlog.History
	prefix   string
	position uint64
	reader   *eventlog.Reader
	// unread is what is left of the last read, from the tail or the disk.
	unread []*logEntry
	ready  <-chan struct{}
	// astray is the cursor that was given, while the gap for not knowing it is still to be sent.
	astray string
}

// Subscribe returns a subscription to the topics that match any of the patterns, or to all.
// It starts after a cursor, from api.Oldest, or with an empty cursor from now. A cursor
// that is not this log's gets a gap, and goes on from now. The caller must Close it.
func (e *Events) Subscribe(patterns []string, cursor string) *EventSubscription {
	e.addReaders(1)
	first, end := e.log.Bounds()
	s := &EventSubscription{events: e, topics: topic.NewFilter(patterns), position: end, ready: alwaysReady}
	var (
		mode     rune
		given    eventlog.History
		position uint64
	)
	_, err := fmt.Sscanf(cursor+"\n", cursorFormat+"%d\n", &mode, &given.Log, &given.Run, &position)
	switch {
	case cursor == api.Oldest:
		mode, s.position = oldestCursor, first
	case err == nil && (mode == liveCursor || mode == oldestCursor) && e.log.Knows(given, position):
		s.position = position
	default:
		mode, s.astray = liveCursor, cursor
	}
	s.mode, s.reader = mode, e.log.NewReader(s.position)
	return s
}

// Cursor resumes after all that Next has returned or passed over.
func (s *EventSubscription) Cursor() string {
	if s.astray != "" {
		return "lost" // not the given text, which may be unsafe in a header
	}
	if h := s.events.log.HistoryAt(s.position); s.prefix == "" || h != s.history {
		s.history, s.prefix = h, fmt.Sprintf(cursorFormat, s.mode, h.Log, h.Run)
	}
	return s.prefix + strconv.FormatUint(s.position, 10)
}

// Ready returns a channel that yields when Next may have something. Call it anew for each wait.
func (s *EventSubscription) Ready() <-chan struct{} { return s.ready }

// Next returns the next frames, if any. It may read the disk, and fails if that does.
func (s *EventSubscription) Next() (frames []Frame, err error) {
	if s.astray != "" {
		s.astray = ""
		return []Frame{{Cursor: s.Cursor(), JSON: gapItem(api.GapUnknownCursor, s.events.self, 0, time.Now(), nil)}}, nil
	}
	var grown <-chan struct{} = alwaysReady
	if len(s.unread) == 0 {
		var behind bool
		if s.unread, grown, behind = s.events.from(s.position); behind {
			grown = alwaysReady
			frames, err = s.readDisk()
		}
	}
	for size := 0; len(s.unread) > 0 && size < batchBytes; {
		entry := s.unread[0]
		if frame, wanted := s.step(entry); wanted {
			frames, size = append(frames, frame), size+len(frame.JSON)
		}
		if s.position >= entry.End() {
			s.unread = s.unread[1:]
		}
	}
	if s.ready = alwaysReady; len(s.unread) == 0 {
		s.unread, s.ready = nil, grown
	}
	return frames, err
}

// step moves past the next item of an entry, or past all of an entry that is not wanted.
func (s *EventSubscription) step(entry *logEntry) (_ Frame, wanted bool) {
	if entry.IsNote() || s.mode == liveCursor && entry.Backfill() || entry.Batch != nil && !s.topics.Matches(entry.Batch.Topic) {
		s.position = entry.End()
		return Frame{}, false
	}
	items := entry.items(s.events.self)
	i := min(int(s.position-entry.Position), len(items)-1)
	if s.position++; i == len(items)-1 {
		s.position = entry.End()
	}
	return Frame{Cursor: s.Cursor(), JSON: items[i]}, true
}

// readDisk fills unread, or returns the gap that comes first.
func (s *EventSubscription) readDisk() ([]Frame, error) {
	s.reader.Position = s.position
	entries, loss, err := s.reader.Read(batchBytes)
	if loss != nil {
		onlyNotes := loss.Floor != nil && s.position+loss.Floor.Quiet >= loss.Floor.Position
		if s.position = s.reader.Position; onlyNotes {
			return nil, nil
		}
		return []Frame{{Cursor: s.Cursor(), JSON: lossItem(loss, s.events.self)}}, nil
	}
	for _, entry := range entries {
		s.unread = append(s.unread, s.events.share(&logEntry{Entry: entry}))
	}
	return nil, err
}

// Close ends the subscription.
func (s *EventSubscription) Close() { s.events.addReaders(-1) }
