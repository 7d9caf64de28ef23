package feed

import (
	"strings"

	"github.com/swimd/swimd/internal/catalog"
)

// Filter says what a stream carries.
type Filter struct {
	State catalog.Selection
	// Prefixes asks for the shared values under any of them. The empty prefix stands for all.
	Prefixes []string
	// Events asks for published events: those that match any of Topics, or all if there are none.
	Events bool
	Topics []string
}

// Stream joins a reader's subscriptions to state and to published events under
// one cursor, which is theirs with a dot between. It is for one goroutine.
type Stream struct {
	// Either may be nil.
	state  *Subscription
	events *EventSubscription
	// stateCursor is empty until the reader has had a snapshot.
	stateCursor string
}

// Open returns a stream that resumes after a cursor. The caller must Close it.
func Open(state *Feed, events *Events, filter Filter, cursor string) *Stream {
	s := &Stream{}
	stateCursor, eventCursor, both := strings.Cut(cursor, ".")
	if !both || eventCursor == "" {
		eventCursor = cursor // each side knows what to do with a cursor that is not its own
	}
	if filter.State.Members || filter.State.Instances || len(filter.Prefixes) > 0 {
		if s.state = state.Subscribe(filter.State, stateCursor, filter.Prefixes...); s.state.placed {
			s.stateCursor = s.state.cursor()
		}
	}
	if filter.Events {
		s.events = events.Subscribe(filter.Topics, eventCursor)
	}
	return s
}

// Cursor returns the place of a stream that has published events, which moves
// even while its filter lets none through. It is empty for any other.
func (s *Stream) Cursor() string {
	if s.events == nil {
		return ""
	}
	return joinCursors(s.stateCursor, s.events.Cursor())
}

func joinCursors(state, events string) string {
	if state == "" || events == "" {
		return state + events
	}
	return state + "." + events
}

// StateReady returns a channel that yields when NextState may have something. Call it anew for each wait.
func (s *Stream) StateReady() <-chan struct{} {
	if s.state == nil {
		return nil
	}
	return s.state.Ready()
}

// EventsReady is the same for NextEvents. Events wait for the snapshot that a stream of state starts with.
func (s *Stream) EventsReady() <-chan struct{} {
	if s.events == nil || s.state != nil && !s.state.placed {
		return nil
	}
	return s.events.Ready()
}

// NextState returns the next frames about members, services and values.
func (s *Stream) NextState() []Frame {
	frames := s.state.Next()
	for i := range frames {
		if s.stateCursor = frames[i].Cursor; s.events != nil {
			frames[i].Cursor = s.Cursor()
		}
	}
	return frames
}

// NextEvents returns the next published events and gaps.
func (s *Stream) NextEvents() ([]Frame, error) {
	frames, err := s.events.Next()
	for i := range frames {
		frames[i].Cursor = joinCursors(s.stateCursor, frames[i].Cursor)
	}
	return frames, err
}

// Close ends the stream.
func (s *Stream) Close() {
	if s.state != nil {
		s.state.Close()
	}
	if s.events != nil {
		s.events.Close()
	}
}
