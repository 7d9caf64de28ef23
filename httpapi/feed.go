package httpapi

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/feed"
	"github.com/swimd/swimd/internal/kv"
)

// streamFeed opens at once even before the first sync, because a browser that
// is answered 503 never reconnects. The subscription waits for the snapshot.
func (s *Server) streamFeed(w http.ResponseWriter, r *http.Request, q query) error {
	filter, err := parseFilter(q)
	if err == nil && (filter.Events || len(filter.Prefixes) > 0) {
		err = s.access.Load().admit(w, r, callerOf(r), writer)
	}
	if err != nil {
		return err
	}
	format := framingFor(r)
	// The header wins: a browser that reconnects repeats the URL, old since= and all.
	sub := feed.Open(s.cfg.Feed, s.cfg.Events, filter, cmp.Or(r.Header.Get("Last-Event-ID"), q.get("since")))
	defer sub.Close()

	// A reader of events that loses its connection before the first one must still have a place to resume from.
	opening := format.opening
	if cursor := sub.Cursor(); cursor != "" {
		w.Header().Set(api.CursorHeader, cursor)
		w.Header().Set("Access-Control-Expose-Headers", api.CursorHeader)
		opening += format.quiet(cursor)
	}
	out := openStream(w, format.contentType)
	defer out.end()
	if out.send([]byte(opening)) && r.Method != http.MethodHead {
		s.copyFeed(r, out, format, sub)
	}
	return nil
}

func (s *Server) copyFeed(r *http.Request, out stream, format framing, sub *feed.Stream) {
	quiet := time.NewTicker(api.KeepAlive)
	defer quiet.Stop()
	for reading := true; reading; {
		select {
		case <-sub.StateReady():
			reading = format.send(out, sub.NextState())
		case <-sub.EventsReady():
			frames, err := sub.NextEvents()
			if err != nil {
				s.cfg.Log.Warn("cannot read the event log, so a stream ends and may resume", "err", err)
			}
			reading = err == nil && format.send(out, frames)
		case <-quiet.C:
			reading = out.send([]byte(format.quiet(sub.Cursor())))
		case <-r.Context().Done():
			reading = false
		}
	}
}

func parseFilter(q query) (feed.Filter, error) {
	filter := feed.Filter{Topics: q.list("topic")}
	filter.State.Services = q.list("service")
	kinds := q.list("kind")
	if len(kinds) == 0 {
		kinds = impliedKinds(q)
	}
	for _, kind := range kinds {
		switch kind {
		case "member":
			filter.State.Members = true
		case "service":
			filter.State.Instances = true
		case "event":
			filter.Events = true
		case "kv":
			filter.Prefixes = kv.Under(q["prefix"]...)
		default:
			return filter, problem(http.StatusBadRequest, "there is no kind %q: use member, service, event, kv, or several with commas between", kind)
		}
	}
	if err := checkPatterns(filter.Topics); err != nil {
		return filter, err
	}
	if len(filter.Topics) > 0 && !filter.Events {
		return filter, problem(http.StatusBadRequest, "topic filters published events, which kind leaves out: add kind=event")
	}
	if len(q["prefix"]) > 0 && len(filter.Prefixes) == 0 {
		return filter, problem(http.StatusBadRequest, "prefix filters shared values, which kind leaves out: add kind=kv")
	}
	return filter, nil
}

func checkPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if api.CheckTopic(strings.ReplaceAll(pattern, "*", "x")) != nil {
			return problem(http.StatusBadRequest, "topic=%.80q can match nothing: a topic is up to %d bytes of printable text without spaces", pattern, api.MaxName)
		}
	}
	return nil
}

// impliedKinds is what the filters ask for without kind=. On its own, service= only narrows the default.
func impliedKinds(q query) (kinds []string) {
	if len(q.list("topic")) > 0 {
		kinds = append(kinds, "event")
	}
	if len(q["prefix"]) > 0 {
		kinds = append(kinds, "kv")
	}
	switch {
	case len(kinds) == 0:
		return []string{"member", "service"}
	case len(q.list("service")) > 0:
		return append(kinds, "service")
	}
	return kinds
}
