package httpapi

import (
	"crypto/sha256"
	"hash/crc32"
	"net/http"
	"strconv"
	"unicode/utf8"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
)

// maxAfter bounds the events that one publish may name.
const maxAfter = 64

// Publisher publishes a batch of events, and waits for the outcome.
type Publisher interface {
	Publish(disseminate.Publication) (disseminate.Receipt, error)
}

var publishing = logWrite{refused: "nothing was published", unsettled: "the events may or may not be published: retry with the same idempotency key"}

func (s *Server) publish(w http.ResponseWriter, r *http.Request, q query) error {
	p, err := parsePublication(r, q)
	if err != nil {
		return err
	}
	format, err := parseBodyFormat(q)
	if err != nil {
		return err
	}
	return s.withBody(w, r, format.what, format.limit, func(body []byte) error {
		events, err := format.events(body, q.get("key"))
		if err != nil {
			return err
		}
		return s.publishEvents(w, r, p, events)
	})
}

func (s *Server) publishEvents(w http.ResponseWriter, r *http.Request, p disseminate.Publication, events []eventlog.Event) error {
	p.Count, p.Body = uint32(len(events)), eventlog.Pack(events)
	if key := r.Header.Get("Idempotency-Key"); key != "" {
		text := sha256.Sum256([]byte(key))
		p.Key = &disseminate.Key{Text: [16]byte(text[:]), Content: crc32.Update(crc32.ChecksumIEEE([]byte(p.Topic)), crc32.IEEETable, p.Body)}
	}
	receipt, err := s.cfg.Publisher.Publish(p)
	if err != nil {
		return publishing.problem(err)
	}
	return writeJSON(w, api.Receipt{
		ID: receipt.ID.String(), Origin: receipt.Member, Seq: receipt.ID.Seq, Lamport: receipt.Lamport, Count: int(receipt.Count), Repeat: receipt.Repeat,
	})
}

// parsePublication reads all of a publish but its body.
func parsePublication(r *http.Request, q query) (p disseminate.Publication, err error) {
	p.Topic = r.PathValue("topic")
	if err := api.CheckTopic(p.Topic); err != nil {
		return p, problem(http.StatusBadRequest, "%v", err)
	}
	if size := len(r.Header.Get("Idempotency-Key")); size > api.MaxName {
		return p, problem(http.StatusBadRequest, "the Idempotency-Key is %d bytes, and the limit is %d", size, api.MaxName)
	}
	if !utf8.ValidString(q.get("key")) {
		return p, problem(http.StatusBadRequest, "the key %.40q is not UTF-8 text", q.get("key"))
	}
	if text := q.get("acks"); text != "" {
		if p.Acks, err = strconv.Atoi(text); err != nil || p.Acks < 1 {
			return p, problem(http.StatusBadRequest, "acks must be a number of members from 1 up, this one included, not %q", text)
		}
	}
	after := q.list("after")
	if len(after) > maxAfter {
		return p, problem(http.StatusBadRequest, "after names %d events, and the limit is %d: the last one read from each agent is enough", len(after), maxAfter)
	}
	for _, text := range after {
		id, ok := disseminate.ParseEventID(text)
		if !ok {
			return p, problem(http.StatusBadRequest, `after=%.80q is not an event's id: use the "id" in its JSON, not the cursor`, text)
		}
		p.After = append(p.After, id)
	}
	return p, nil
}
