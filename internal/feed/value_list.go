package feed

import (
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
		for entry := range entries {
			part, separator = append(part, separator...), ","
			for step := range encodeValue(entry) {
				if part = append(part, step...); len(part) >= listPart {
					if !yield(part) {
						return
					}
					part = part[:0]
				}
			}
		}
		yield(append(part, ']'))
	}
}

// encodeValue puts a large value's bytes last, a step at a time.
func encodeValue(entry *kv.Entry) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		value, data := entry.Value(), entry.Bytes()
		if len(data) <= valueStep {
			yield(marshal(value))
			return
		}
		field, steps := `,"value":"`, textSteps(data)
		if value.Value == nil {
			field, steps = `,"value_base64":"`, base64Steps(data)
		}
		value.Data = api.Data{}
		head := marshal(value)
		if !yield(append(head[:len(head)-1], field...)) {
			return
		}
		for step := range steps {
			if !yield(step) {
				return
			}
		}
		yield([]byte(`"}`))
	}
}

// textSteps takes valid UTF-8, and splits no character.
func textSteps(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(text) > 0 {
			end := min(len(text), valueStep)
			for end < len(text) && !utf8.RuneStart(text[end]) {
				end++
			}
			quoted := marshal(string(text[:end]))
			if text = text[end:]; !yield(quoted[1 : len(quoted)-1]) {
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

func marshal[T api.Value | string](value T) []byte {
	data, _ := json.Marshal(value) // neither type can fail
	return inert.JSON(data)
}
