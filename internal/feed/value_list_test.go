package feed

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/kv"
)

func TestALargeSnapshotComesInSmallPartsThatAddUpToItsValues(t *testing.T) {
	_, values, f := newFeedWithValues(t)
	for key, value := range map[string]string{
		"empty": "", "one step": strings.Repeat("x", valueStep), "escapes": strings.Repeat("\x00", api.MaxValue),
		"characters across steps": "x" + strings.Repeat("é\u202e😀\"", 20_000), "bytes": strings.Repeat("\xff", api.MaxValue),
		"more bytes": strings.Repeat("\xfe", api.MaxValue-1), "text": strings.Repeat("x", api.MaxValue),
	} {
		values.Set(key, value)
	}
	var want []api.Value
	for entry := range values.View().List(kv.Under()) {
		want = append(want, entry.Value())
	}
	frame := drain(f.Subscribe(everything, "", ""))[0]
	if values.Set("text", "too late"); frame.Rest == nil {
		t.Fatalf("the snapshot is one piece of %d bytes", len(frame.JSON))
	}
	whole := bytes.Clone(frame.JSON)
	for part := range frame.Rest {
		if whole = append(whole, part...); len(part) > 80<<10 {
			t.Errorf("a part has %d bytes", len(part))
		}
	}
	if got := decode(t, Frame{JSON: whole}); !reflect.DeepEqual(got.Values, want) || got.Members == nil || bytes.ContainsRune(whole, '\u202e') {
		t.Errorf("the parts add up to other values, or to raw text: %.300s", whole)
	}
}
