package httpapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"testing"
	"unicode/utf8"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/fuzztest"
)

// FuzzRequests reads each query and body as a publish, and each body as every JSON one.
// What is refused is the caller's fault, and what is published can be read back.
func FuzzRequests(f *testing.F) {
	f.Add("key=k&acks=2&after=51b160314d2d4854-1,6674B825F0D29FF8-20", []byte("\xff\x00"))
	f.Add("batch=lines", []byte("\uFEFFone\r\n\r\ntwo"))
	f.Add("batch=json&key=k", []byte(`{"key": "a", "payload": "é"}`+"\n"+`{"payload_base64": "/wA="}`))
	f.Add("", []byte(`{"port": 80, "meta": {"a": "b"}, "weight": 1, "check": {"command": "true", "interval": "1.5s"}}`))
	f.Add("", []byte(`{"zone": null, "action": "use"}`))
	f.Fuzz(func(t *testing.T, rawQuery string, body []byte) {
		fuzztest.BoundAllocation(t, 4<<20+2000*(len(rawQuery)+len(body)))
		for _, err := range []error{
			readPublish(t, rawQuery, body), refusalOf[api.Registration](body), refusalOf[api.KeyChange](body),
			refusalOf[api.Heartbeat](body), refusalOf[api.Drain](body), refusalOf[api.Join](body), refusalOf[map[string]*string](body),
		} {
			if err != nil && problemOf(err).Status/100 != 4 {
				t.Fatalf("refused as the agent's own fault: %v", err)
			}
		}
	})
}

func refusalOf[T any](body []byte) error {
	_, err := parseJSON[T](body)
	return err
}

func readPublish(t *testing.T, rawQuery string, body []byte) error {
	r := &http.Request{URL: &url.URL{RawQuery: rawQuery}}
	r.SetPathValue("topic", "orders")
	q, err := parseQuery(r, []string{"key", "acks", "after", "batch"})
	if err != nil {
		return err
	}
	p, err := parsePublication(r, q)
	if err != nil {
		return err
	}
	for _, id := range p.After {
		if again, ok := disseminate.ParseEventID(id.String()); !ok || again != id {
			t.Fatalf("the id %v reads back as %v", id, again)
		}
	}
	format, err := parseBodyFormat(q)
	if err != nil {
		return err
	}
	events, err := format.events(body, q.get("key"))
	if err == nil {
		checkReadBack(t, events)
	}
	return err
}

// checkReadBack takes events through the log's encoding, and then that of a subscriber's stream.
func checkReadBack(t *testing.T, events []eventlog.Event) {
	batch := &disseminate.Batch{Count: uint32(len(events)), Body: eventlog.Pack(events)}
	stored, ok := eventlog.Entry{Record: &disseminate.Record{Batch: batch}}.Events()
	if !ok || len(stored) == 0 {
		t.Fatalf("the log cannot hold %q", events)
	}
	for i, e := range stored {
		var got api.Content
		err := json.Unmarshal(encode(api.NewContent(e.Key, e.Payload)), &got)
		if err != nil || !utf8.ValidString(e.Key) || got.Key != events[i].Key || !bytes.Equal(got.Bytes(), events[i].Payload) {
			t.Fatalf("%q reads back as %+v, %v", events[i], got, err)
		}
	}
}
