package feed

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
)

// shelf is a real log and its feed. Each event's payload starts with its number.
type shelf struct {
	*Events
	t     testing.TB
	count uint64
}

func newShelf(t testing.TB) *shelf {
	log, err := eventlog.Open(t.TempDir(), "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(log.Close)
	s := &shelf{Events: NewEvents(log, "self"), t: t}
	s.cut(0)
	return s
}

func (s *shelf) write(w *disseminate.Write) {
	if _, err := s.log.Write(w); err != nil {
		s.t.Fatal(err)
	}
}

// cut begins a segment, and drops some.
func (s *shelf) cut(drop int) {
	s.write(&disseminate.Write{Drop: drop, Start: &disseminate.Checkpoint{Position: s.count, Vector: disseminate.Vector{{Origin: 1, Member: "a", Seq: s.count}}}})
}

func (s *shelf) add(topic string, count, padding int, age time.Duration) {
	batch := &disseminate.Batch{First: disseminate.EventID{Origin: 1, Seq: s.count + 1}, Count: uint32(count), Topic: topic}
	var events []eventlog.Event
	for range count {
		s.count++
		events = append(events, eventlog.Event{Payload: fmt.Append(nil, s.count, strings.Repeat(" ", padding))})
	}
	batch.Body = eventlog.Pack(events)
	s.write(&disseminate.Write{Records: []*disseminate.Record{{Batch: batch, Age: age}}})
}

// drain reads to the end of the log, and returns the frames with their payloads or reasons.
func (s *shelf) drain(sub *EventSubscription) (all []Frame, summary string) {
	var words []string
	for _, end := s.log.Bounds(); sub.position < end || sub.astray != ""; {
		frames, err := sub.Next()
		if err != nil {
			s.t.Fatal(err)
		}
		for _, frame := range frames {
			var item api.Item
			if err := json.Unmarshal(frame.JSON, &item); err != nil {
				s.t.Fatal(err)
			}
			all, words = append(all, frame), append(words, strings.TrimSpace(string(item.Bytes()))+string(item.Reason))
		}
	}
	return all, strings.Join(words, " ")
}

func (s *shelf) expect(cursor, want string, topics ...string) []Frame {
	s.t.Helper()
	sub := s.Subscribe(topics, cursor)
	defer sub.Close()
	frames, got := s.drain(sub)
	if got != want {
		s.t.Fatalf("after %q it reads %q, want %q", cursor, got, want)
	}
	return frames
}

func TestEveryEventsCursorResumesRightAfterIt(t *testing.T) {
	s := newShelf(t)
	s.add("a", 3, 0, 0)
	s.cut(0)
	s.add("b", 1, 0, 0)
	s.add("a", 2, 0, 0)
	rest := "1 2 3 5 6"
	for _, frame := range s.expect(api.Oldest, rest, "a") {
		rest = strings.TrimSpace(rest[1:])
		s.expect(frame.Cursor, rest, "a")
	}
	s.expect("", "")
}

func TestBackfillIsOnlyForReadersOfTheOldest(t *testing.T) {
	s := newShelf(t)
	live, oldest := s.Subscribe(nil, ""), s.Subscribe(nil, api.Oldest)
	defer live.Close()
	defer oldest.Close()
	s.add("t", 2, 0, time.Hour)
	s.add("t", 1, 0, 0)
	s.expect(live.Cursor(), "3")
	s.expect(oldest.Cursor(), "1 2 3")
}

func TestCursorThatCannotBeHonouredGetsAGap(t *testing.T) {
	s, other := newShelf(t), newShelf(t)
	s.add("t", 3, 0, 0)
	other.add("t", 1, 0, 0)
	frames := s.expect(api.Oldest, "1 2 3")
	s.cut(0)
	s.add("t", 1, 0, 0)
	s.cut(1)
	gap := s.expect(frames[0].Cursor, "expired 4")[0]
	if want := `"missed":[{"origin":"a","last_seq":3,"last_id":"0000000000000001-3"}]`; !strings.Contains(string(gap.JSON), want) {
		t.Errorf("the gap is %s", gap.JSON)
	}
	s.expect(gap.Cursor, "4")
	s.expect(frames[2].Cursor, "4")
	s.expect(api.Oldest, "4")
	for _, cursor := range []string{frames[2].Cursor + "00", frames[2].Cursor + "x", other.expect(api.Oldest, "1")[0].Cursor, "\r\nnonsense", "e-1"} {
		s.expect(s.expect(cursor, "unknown_cursor")[0].Cursor, "")
	}
}

func TestReadersShareOneEncodingOfEachEvent(t *testing.T) {
	s := newShelf(t)
	a, b := s.Subscribe(nil, ""), s.Subscribe(nil, "")
	s.add("t", 1, 0, 0)
	first, _ := s.drain(a)
	second, _ := s.drain(b)
	if &first[0].JSON[0] != &second[0].JSON[0] {
		t.Error("each has its own copy")
	}
	a.Close()
	if b.Close(); s.tail != nil {
		t.Error("the tail outlasts its readers")
	}
}

func TestStoppedReaderCostsBoundedMemoryAndMissesNothing(t *testing.T) {
	s := newShelf(t)
	stopped := s.Subscribe(nil, "")
	defer stopped.Close()
	for range 40 {
		if s.add("t", 10, 10_000, 0); s.bytes > tailBytes*3/2 {
			t.Fatalf("the tail has %d bytes", s.bytes)
		}
	}
	if frames, err := stopped.Next(); err != nil || len(frames) > batchBytes/10_000+1 || len(stopped.unread) > 1 {
		t.Fatalf("one read took %d frames and holds %d entries: %v", len(frames), len(stopped.unread), err)
	}
	if frames, words := s.drain(stopped); len(frames) != 393 || !strings.HasPrefix(words, "8 9 10 11 ") || !strings.HasSuffix(words, " 399 400") {
		t.Errorf("it then read %d: %s", len(frames), words)
	}
}
