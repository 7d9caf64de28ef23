package eventlog

import (
	"iter"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/disseminate"
)

// outline is a segment whose batches come without their bodies. A start may
// read the whole log for its idempotency keys, and copying bodies was most of that work.
type outline struct{ *segment }

func (l *Log) outlines() (list []disseminate.Segment) {
	for i := range l.segments {
		list = append(list, outline{&l.segments[i]})
	}
	return list
}

func (o outline) Records() iter.Seq2[*disseminate.Record, error] { return o.decoded(decodeWithoutBody) }

func decodeWithoutBody(data []byte, r *disseminate.Record) error {
	var outer struct {
		*disseminate.Record
		Batch *struct {
			disseminate.Batch
			Body skipped `cbor:"7,keyasint"`
		} `cbor:"1,keyasint"`
	}
	outer.Record = r
	err := cbor.Unmarshal(data, &outer)
	if outer.Batch != nil {
		r.Batch = &outer.Batch.Batch
	}
	return err
}

type skipped struct{}

func (*skipped) UnmarshalCBOR([]byte) error { return nil }
