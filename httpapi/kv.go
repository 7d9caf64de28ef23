package httpapi

import (
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/feed"
	"github.com/swimd/swimd/internal/kv"
)

const (
	valueListPath = "/v1/kv"
	valuePath     = "/v1/kv/{key...}"
)

// These are shared by every answer, so they must not be appended to.
var (
	textType   = []string{"text/plain; charset=utf-8"}
	binaryType = []string{"application/octet-stream"}
	noSniff    = []string{"nosniff"}
)

var statusOfWriteError = map[error]int{
	kv.ErrCondition: http.StatusPreconditionFailed,
	kv.ErrFull:      http.StatusRequestEntityTooLarge,
	kv.ErrNotReady:  http.StatusServiceUnavailable,
}

var writingValue = logWrite{refused: "nothing was written", unsettled: "the write may or may not have been made: read the key, or write it again"}

// keyInPath returns all that follows /v1/kv/, as it is. The mux would redirect a//b and a/../b to other keys.
func keyInPath(r *http.Request) (key string, found bool) {
	return strings.CutPrefix(strings.TrimLeft(r.URL.Path, "/"), "v1/kv/")
}

func parseKey(r *http.Request) (string, error) {
	key, _ := keyInPath(r)
	if err := api.CheckKey(key); key == "" {
		return "", problem(http.StatusBadRequest, "%v: put it after /v1/kv/, or list the values with GET /v1/kv", err)
	} else if err != nil {
		return "", problem(http.StatusBadRequest, "%v", err)
	}
	return key, nil
}

func (s *Server) getValue(w http.ResponseWriter, r *http.Request, q query) error {
	all, err := q.flag("conflicts")
	if err != nil {
		return err
	}
	entry, err := s.findValue(r)
	if err != nil {
		return err
	}
	header, condition := w.Header(), parseCondition(r)
	setTag(w, entry.Tag())
	if conflicts := entry.Conflicts(); conflicts > 0 {
		header.Set(api.ConflictsHeader, strconv.Itoa(conflicts))
	}
	switch {
	case len(condition.Match) > 0 && !entry.Matches(condition.Match):
		return problem(http.StatusPreconditionFailed, "the key has version %s on this agent, which If-Match does not name", entry.Tag())
	case entry.Matches(condition.NoneMatch):
		w.WriteHeader(http.StatusNotModified)
		return nil
	case all:
		return writeJSON(w, entry.Versions())
	}
	value := entry.Bytes()
	if header["Content-Type"] = binaryType; utf8.Valid(value) {
		header["Content-Type"] = textType
	}
	header["X-Content-Type-Options"], header["Content-Length"] = noSniff, []string{strconv.Itoa(len(value))}
	_, _ = w.Write(value) // a caller that has gone cannot be told
	return nil
}

func (s *Server) findValue(r *http.Request) (*kv.Entry, error) {
	key, err := parseKey(r)
	if err != nil {
		return nil, err
	}
	if entry := s.cfg.Values.View().Get(key); entry != nil {
		return entry, nil
	}
	ready := awaitSync(r, s.cfg.Values.Ready(), readWait)
	switch entry := s.cfg.Values.View().Get(key); {
	case entry != nil:
		return entry, nil
	case !ready:
		return nil, errNotSynced
	}
	return nil, problem(http.StatusNotFound, "there is no key %q: GET /v1/kv or `swimd kv list` shows those that exist", key)
}

// listValues sends the list as it encodes it, since it may be as large as all the values.
func (s *Server) listValues(w http.ResponseWriter, r *http.Request, q query) error {
	if !awaitSync(r, s.cfg.Values.Ready(), readWait) {
		return errNotSynced
	}
	w.Header()["Content-Type"] = jsonType
	for part := range feed.EncodeValues(s.cfg.Values.View().List(kv.Under(q["prefix"]...))) {
		if _, err := w.Write(part); err != nil {
			return nil //nolint:nilerr // the caller has gone
		}
	}
	_, _ = w.Write([]byte("\n")) // a caller that has gone cannot be told
	return nil
}

func (s *Server) putValue(w http.ResponseWriter, r *http.Request, _ query) error {
	key, err := parseKey(r)
	if err != nil {
		return err
	}
	return s.withBody(w, r, "value", api.MaxValue, func(value []byte) error {
		awaitSync(r, s.cfg.Values.Ready(), writeWait) // or the write would conflict with the version that the sync brings
		// The key is a part of the request's line, which the store would keep alive.
		tag, err := s.cfg.Values.Put(strings.Clone(key), value, parseCondition(r))
		if err != nil {
			return writeValueProblem(err)
		}
		setTag(w, tag)
		return writeJSON(w, api.Written{Key: key, Version: tag})
	})
}

func (s *Server) deleteValue(w http.ResponseWriter, r *http.Request, _ query) error {
	key, err := parseKey(r)
	if err != nil {
		return err
	}
	awaitSync(r, s.cfg.Values.Ready(), writeWait)
	if err := s.cfg.Values.Delete(key, parseCondition(r)); err != nil {
		return writeValueProblem(err)
	}
	return noContent(w)
}

func writeValueProblem(err error) error {
	return writingValue.problem(withStatus(err, statusOfWriteError))
}

func setTag(w http.ResponseWriter, tag string) {
	header := w.Header()
	header["Etag"] = []string{`"` + tag + `"`}
	if header["Access-Control-Allow-Origin"] != nil {
		header.Set("Access-Control-Expose-Headers", "ETag, "+api.ConflictsHeader)
	}
}

func parseCondition(r *http.Request) kv.Condition {
	return kv.Condition{Match: parseTags(r.Header["If-Match"]), NoneMatch: parseTags(r.Header["If-None-Match"])}
}

// parseTags takes a tag with or without its quotes, or the W/ that a compressing proxy adds.
// An empty header, as an unset shell variable gives, is a tag that matches nothing.
func parseTags(headers []string) (tags []string) {
	for _, header := range headers {
		for tag := range strings.SplitSeq(header, ",") {
			tags = append(tags, strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`))
		}
	}
	return tags
}
