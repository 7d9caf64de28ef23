package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
)

// bodyFormat is a way to put events in the body of a publish.
type bodyFormat struct {
	what  string
	limit int64
	// parseLine reads one event. It is nil if the whole body is one payload.
	parseLine func(line []byte) (eventlog.Event, error)
}

// bodyFormats are named by the batch parameter. The limits of batches leave room for line ends and escapes.
var bodyFormats = map[string]bodyFormat{
	"":      {"payload", api.MaxPayload, nil},
	"lines": {"body", 2 * api.MaxBatchBytes, func(line []byte) (eventlog.Event, error) { return eventlog.Event{Payload: line}, nil }},
	"json":  {"body", 8 * api.MaxBatchBytes, parseContent},
}

func parseBodyFormat(q query) (bodyFormat, error) {
	format, known := bodyFormats[q.get("batch")]
	if !known {
		return format, problem(http.StatusBadRequest, "there is no batch=%q: use lines for a payload on each line, or json for an object on each line", q.get("batch"))
	}
	return format, nil
}

// events returns the events in a body. The key is for those that name none.
func (f bodyFormat) events(body []byte, key string) ([]eventlog.Event, error) {
	if f.parseLine != nil {
		return f.split(body, key)
	}
	event := eventlog.Event{Key: key, Payload: body}
	return []eventlog.Event{event}, checkEvent(event, 0)
}

func (f bodyFormat) split(body []byte, key string) (events []eventlog.Event, _ error) {
	var number, count, size int
	for line := range bytes.Lines(bytes.TrimPrefix(body, []byte("\uFEFF"))) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if count++; count > api.MaxBatchEvents {
			continue // only counted, for the refusal
		}
		event, err := f.parseLine(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")))
		if err != nil {
			return nil, problem(http.StatusBadRequest, `line %d is not like {"key": "k", "payload": "text"}: %v`, number, err)
		}
		event.Key = cmp.Or(event.Key, key)
		if err := checkEvent(event, number); err != nil {
			return nil, err
		}
		events, size = append(events, event), size+len(event.Key)+len(event.Payload)
	}
	switch {
	case count == 0:
		return nil, problem(http.StatusBadRequest, "the batch is empty: put an event on each line")
	case count > api.MaxBatchEvents:
		return nil, problem(http.StatusRequestEntityTooLarge, "the batch has %d events, and the limit is %d: split it", count, api.MaxBatchEvents)
	case size > api.MaxBatchBytes:
		return nil, problem(http.StatusRequestEntityTooLarge, "the batch's payloads and keys are %d bytes, and the limit is %d: split it", size, api.MaxBatchBytes)
	}
	return events, nil
}

// checkEvent applies the limits to the event on a line, or with line 0 to the only one.
func checkEvent(event eventlog.Event, line int) error {
	status, what, size, limit := http.StatusRequestEntityTooLarge, "payload", len(event.Payload), api.MaxPayload
	if len(event.Key) > api.MaxName {
		status, what, size, limit = http.StatusBadRequest, "key", len(event.Key), api.MaxName
	}
	if size <= limit {
		return nil
	}
	if line > 0 {
		what += fmt.Sprint(" on line ", line)
	}
	return problem(status, "the %s is %d bytes, and the limit is %d", what, size, limit)
}

func parseContent(line []byte) (eventlog.Event, error) {
	var content api.Content
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&content)
	switch mismatch, _ := errors.AsType[*json.UnmarshalTypeError](err); {
	case !utf8.Valid(line): // the decoder would change it without a word
		err = errors.New("it is not UTF-8, so use payload_base64")
	case bytes.TrimSpace(line)[0] != '{':
		err = errors.New("it is not an object")
	case mismatch != nil:
		err = fmt.Errorf("%q must be a string, not a JSON %s", mismatch.Field, mismatch.Value)
	case err != nil:
		err = errors.New(strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimSpace(line[decoder.InputOffset():])) > 0:
		err = errors.New("it goes on after the object")
	case content.Payload != nil && content.PayloadBase64 != nil:
		err = errors.New("it has both payload and payload_base64")
	}
	return eventlog.Event{Key: content.Key, Payload: content.Bytes()}, err
}
