package httpapi

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/feed"
)

// framing is one of the two ways to put the feed on the wire.
type framing struct {
	contentType        string
	opening, keepAlive []byte
	// frame returns the pieces of one frame. An item's JSON is shared, and never copied.
	frame func(feed.Frame) [][]byte
}

var sse = framing{
	contentType: "text/event-stream",
	opening:     []byte("retry: 1000\n"),
	keepAlive:   []byte(":\n\n"),
	frame: func(f feed.Frame) [][]byte {
		return [][]byte{[]byte("id: " + f.Cursor + "\ndata: "), f.JSON, []byte("\n\n")}
	},
}

var ndjson = framing{
	contentType: api.NDJSON,
	// A space joins the next line, where an empty line would trip a reader that parses each.
	keepAlive: []byte(" "),
	frame: func(f feed.Frame) [][]byte {
		return [][]byte{[]byte(`{"cursor":"` + f.Cursor + `",`), f.JSON[1:], []byte("\n")}
	},
}

// streamFeed opens at once even before the first sync, because a browser that
// is answered 503 never reconnects. The subscription waits for the snapshot.
func (s *Server) streamFeed(w http.ResponseWriter, r *http.Request, q query) error {
	selection, err := parseSelection(q)
	if err != nil {
		return err
	}
	format := sse
	if strings.Contains(strings.ToLower(r.Header.Get("Accept")), "ndjson") {
		format = ndjson
	}
	// The header wins: a browser that reconnects repeats the URL, old since= and all.
	sub := s.cfg.Feed.Subscribe(selection, cmp.Or(r.Header.Get("Last-Event-ID"), q.get("since")))
	defer sub.Close()

	out := openStream(w, format.contentType)
	defer out.end()
	quiet := time.NewTicker(api.KeepAlive)
	defer quiet.Stop()
	for reading := out.send(format.opening) && r.Method != http.MethodHead; reading; {
		select {
		case <-sub.Ready():
			var parts [][]byte
			for _, frame := range sub.Next() {
				parts = append(parts, format.frame(frame)...)
			}
			reading = out.send(parts...)
		case <-quiet.C:
			reading = out.send(format.keepAlive)
		case <-r.Context().Done():
			reading = false
		}
	}
	return nil
}

func parseSelection(q query) (catalog.Selection, error) {
	kinds := q.list("kind")
	selection := catalog.Selection{Members: len(kinds) == 0, Instances: len(kinds) == 0, Services: q.list("service")}
	for _, kind := range kinds {
		switch kind {
		case "member":
			selection.Members = true
		case "service":
			selection.Instances = true
		default:
			return selection, problem(http.StatusBadRequest, "there is no kind %q: use member, service, or both with a comma between", kind)
		}
	}
	return selection, nil
}
