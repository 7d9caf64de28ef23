package eventlog

import (
	"reflect"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/disseminate"
)

func TestAnOutlineLacksOnlyTheBody(t *testing.T) {
	id := disseminate.EventID{Origin: 1, Seq: 2}
	batch := &disseminate.Batch{First: id, Count: 3, Member: "a", Lamport: 4, After: []disseminate.EventID{id}, Topic: "t", Body: []byte("body")}
	for _, want := range []disseminate.Record{
		{Batch: batch, Age: 5, At: 6, Own: true, Key: &disseminate.Key{Content: 7}},
		{Gap: &disseminate.Gap{Skips: []disseminate.Skip{{Last: id}}}, At: 8},
	} {
		data, err := cbor.Marshal(want)
		must(t, err)
		var got disseminate.Record
		must(t, decodeWithoutBody(data, &got))
		if batch.Body = nil; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v with %+v, want %+v", got, got.Batch, want)
		}
	}
}
