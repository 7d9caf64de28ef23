package feed

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/inert"
	"github.com/swimd/swimd/internal/kv"
)

const (
	// listPart is the size at which a part of a list is complete.
	listPart = 32 << 10
	// valueStep is how much of a value is encoded at once. It suits base64, and may grow sixfold as text.
	valueStep = 6 << 10
)

// EncodeValues yields a JSON array of api.Value in small parts, each valid until the next.
// The whole may be hundreds of megabytes, which a reader that stalls must not hold.
func EncodeValues(entries iter.Seq[*kv.Entry]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		part, separator := []byte("["), ""
		add := func(step []byte) bool {
			if part = append(part, step...); len(part) < listPart {
				return true
			}
			full := part
			part = part[:0]
			return yield(full)
		}
		encoder := newValueEncoder()
		for run := range runsOf(entries) {
			if part, separator = append(part, separator...), ","; !encoder.encode(run, add) {
				return
			}
		}
		yield(append(part, ']'))
	}
}

// runsOf yields the entries in runs of at most valueStep bytes, or else alone. Each run is valid until the next.
// Entries lie all over the heap, and a tight loop over several waits for their memory together.
func runsOf(entries iter.Seq[*kv.Entry]) iter.Seq[[]*kv.Entry] {
	return func(yield func([]*kv.Entry) bool) {
		var run []*kv.Entry
		size := 0
		for entry := range entries {
			if size += entry.Size(); size > valueStep && len(run) > 0 {
				if !yield(run) {
					return
				}
				run, size = run[:0], entry.Size()
			}
			run = append(run, entry)
		}
		if len(run) > 0 {
			yield(run)
		}
	}
}

// valueEncoder reuses its memory, since the garbage of a long list makes the collector go over all the values.
type valueEncoder struct {
	json   *json.Encoder
	out    bytes.Buffer
	values []api.Value
}

func newValueEncoder() *valueEncoder {
	e := &valueEncoder{}
	e.json = json.NewEncoder(&e.out)
	return e
}

// encode gives add the JSON of a run, with commas between, for as long as add takes it.
func (e *valueEncoder) encode(run []*kv.Entry, add func([]byte) bool) bool {
	e.values = e.values[:0]
	for _, entry := range run {
		e.values = append(e.values, entry.Value())
	}
	data := run[0].Bytes()
	if len(data) <= valueStep {
		return add(e.inner(&e.values))
	}
	// A large value's bytes go last, a step at a time.
	field, steps := `,"value":"`, e.textSteps(data)
	if e.values[0].Value == nil {
		field, steps = `,"value_base64":"`, base64Steps(data)
	}
	e.values[0].Data = api.Data{}
	if head := e.inner(&e.values); !add(append(head[:len(head)-1], field...)) {
		return false
	}
	for step := range steps {
		if !add(step) {
			return false
		}
	}
	return add([]byte(`"}`))
}

// inner returns the JSON of a list or a string without its brackets or quotes. It is valid until the next call.
func (e *valueEncoder) inner(v any) []byte {
	e.out.Reset()
	_ = e.json.Encode(v) // neither type can fail
	return inert.JSON(e.out.Bytes()[1 : e.out.Len()-len("]\n")])
}

// textSteps takes valid UTF-8, and splits no character.
func (e *valueEncoder) textSteps(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(text) > 0 {
			end := min(len(text), valueStep)
			for end < len(text) && !utf8.RuneStart(text[end]) {
				end++
			}
			step := e.inner(string(text[:end]))
			if text = text[end:]; !yield(step) {
				return
			}
		}
	}
}

func base64Steps(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for step := range slices.Chunk(data, valueStep) {
			if !yield(base64.StdEncoding.AppendEncode(nil, step)) {
				return
			}
		}
	}
}
