package eventjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

func FuzzEncode(f *testing.F) {
	for _, text := range []string{"", "plain", `{"a":"b\\"}`, "a\"<b>&\n", "\x7f\u0085\u202e", "ü\xff"} {
		f.Add(text, []byte(text), uint64(len(text)), int32(len(text)))
	}
	f.Fuzz(func(t *testing.T, text string, payload []byte, n uint64, small int32) {
		item := &api.Item{
			Type: api.Event, Lamport: n, Origin: text, Time: time.Unix(int64(small), int64(n%1e9)).In(time.FixedZone("", int(small%24)*1800)),
			ID: text + "i", Topic: text, Seq: n / 2, Content: api.NewContent(text, payload), Receipt: text, Attempt: int(small), AckTimeout: api.Duration(small),
		}
		got, want := Encode(item), marshal(item)
		if !bytes.Equal(got, want) {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
		checkReading(t, got)
	})
}

func FuzzDecode(f *testing.F) {
	for _, line := range []string{
		`{"key": "k", "payload": "a\"\u00fc"}`, `{"payload_base64":"/w=="}`, `{"payload_base64":""}`, `{"payload":null}`, `{"Key":"k"}`, `{"key":"a","key":"b"}`,
		`{"key":1}`, `{"seq":01}`, `{"seq":"1"}`, `{"seq":1.5}`, `{"attempt":99999999999999999999}`, `{"key":"k",}`, `{"key":"k"}}`, `{"key":"\`, `{"key":"\x"}`,
		"{\"key\":\"\t\"}", "{\"key\":\"\xff\"}", `{"time":"noon"}`, `{"type":"gap","reason":"expired"}`, `{}`, `{`, ``,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(checkReading)
}

func checkReading(t *testing.T, line []byte) {
	var want api.Item
	wantErr := json.Unmarshal(line, &want)
	if got, err := Decode(line); (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
		t.Errorf("%q gives %+v, %v; want %+v, %v", line, got, err, want, wantErr)
	}
	if got, ok := Content(line); ok && (wantErr != nil || !reflect.DeepEqual(api.Item{Content: got}, want)) {
		t.Errorf("%q gives the content %+v; want %+v, %v", line, got, want, wantErr)
	}
}

func TestEveryFieldOfAnItemIsWrittenOrIsNoEvents(t *testing.T) {
	known := strings.Fields(`Type Lamport Origin Time ID Topic Seq Content Key Payload PayloadBase64 Receipt Attempt AckTimeout
		Member Instance Members Instances Values Data Value ValueBase64 Version Conflicts Reason Missed`)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[api.Item]()) {
		if !slices.Contains(known, field.Name) {
			t.Errorf("api.Item.%s is new: if events have it, Encode must write it", field.Name)
		}
	}
}

func TestAnOrdinaryEventIsReadWithoutTheLibrary(t *testing.T) {
	line := Encode(&api.Item{
		Type: api.Event, Lamport: 1, Origin: "m", Time: time.Now(), ID: "i", Topic: "t", Seq: 1, Content: api.NewContent("k", []byte(`{"a":1}`)), Receipt: "r", Attempt: 1, AckTimeout: api.Duration(time.Second),
	})
	if !eachField(line, func(name, value []byte) bool { return setField(new(api.Item), name, value) }) {
		t.Errorf("%s was left to the library", line)
	}
}
