package replica

import (
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/fuzztest"
)

// FuzzLetters gives a replica any bytes as a peer's letter. The parts fuzz what is inside one.
func FuzzLetters(f *testing.F) {
	for _, l := range []letter{
		{Seq: 1, Ask: &ask{Topic: "words", Summary: []byte("a"), Cursor: []byte("b"), Room: -1}},
		{Seq: 1, Page: &page{Body: []byte("c"), Next: []byte("d")}},
		{Offer: 7},
	} {
		data, _ := cbor.Marshal(l)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.BoundAllocation(t, 1<<20+100*len(data))
		r := New(nil, "default", nil, nil)
		r.parts = []Part{&words{set: map[string]bool{"a": true, "b": true}}}
		r.Receive(1, data)
		s := &r.syncer
		if taken := len(s.asks) + len(r.fetcher.pages) + len(s.digests); taken > 1 {
			t.Fatalf("one letter was taken for %d", taken)
		}
		if len(s.asks) > 0 {
			if p, err := r.answer((<-s.asks).Ask); err != nil || len(p.Body) > len("a b ") {
				t.Errorf("the answer is %+v, %v", p, err)
			}
		}
	})
}
