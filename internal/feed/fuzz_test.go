package feed

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/fuzztest"
	"github.com/swimd/swimd/internal/kv/kvtest"
)

// FuzzCursor resumes a stream from any text. In it, S, V and E stand for the
// random parts of this feed's and this log's cursors, which no fuzzer could guess.
func FuzzCursor(f *testing.F) {
	for _, cursor := range []string{"", api.Oldest, "S-1", "eE-0", "oE-4", "S-2.eE-5", "S-zz.oE-99", "S-2_V-0.eE-5", "V-1_V-9", "lost", "a\r\nid: b"} {
		f.Add(cursor, "a*")
	}
	cluster, state := newFeed()
	churn(cluster, 5)
	values := kvtest.New(f, "a").MarkReady()
	state.WithValues(values.Store)
	values.Set("k", "v")
	shelf := newShelf(f)
	shelf.add("a", 3, 0, 0)
	shelf.cut(1)
	shelf.add("a", 3, 0, 0)
	shelf.add("b", 1, 0, 0)
	_, end := shelf.log.Bounds()
	history := shelf.log.HistoryAt(end)
	expand := strings.NewReplacer("S", state.catalogRing.epoch, "V", state.valueRing.epoch, "E", fmt.Sprintf("%08x%08x", history.Log, history.Run))
	safe := regexp.MustCompile(`^[\w.-]+$`)

	f.Fuzz(func(t *testing.T, cursor, topic string) {
		fuzztest.BoundAllocation(t, 4<<20+1000*(len(cursor)+len(topic)))
		if id, ok := disseminate.ParseEventID(cursor); ok {
			if again, _ := disseminate.ParseEventID(id.String()); again != id {
				t.Fatalf("the event id %v reads back as %v", id, again)
			}
		}
		filter := Filter{State: everything, Prefixes: []string{topic, "k"}, Events: true, Topics: []string{topic}}
		s := Open(state, shelf.Events, filter, expand.Replace(cursor))
		defer s.Close()
		frames := s.NextState()
		for s.events.position < end || s.events.astray != "" {
			more, err := s.NextEvents()
			if err != nil {
				t.Fatal(err)
			}
			frames = append(frames, more...)
		}
		for _, frame := range frames {
			if !safe.MatchString(frame.Cursor) {
				t.Fatalf("the cursor %q is not safe in a header", frame.Cursor)
			}
		}
		resumed := Open(state, shelf.Events, filter, s.Cursor())
		defer resumed.Close()
		if more, _ := resumed.NextEvents(); len(more)+len(resumed.NextState()) > 0 {
			t.Fatalf("the last cursor, %q, does not resume at the end", s.Cursor())
		}
	})
}
