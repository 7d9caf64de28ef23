// Package eventjson writes and reads the JSON of published events without
// reflection, which would be most of their cost. Whatever is out of the ordinary
// it leaves to encoding/json, so the results are always that package's.
package eventjson

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/inert"
)

// itemOverhead is room for all of an ordinary event but its key and payload.
const itemOverhead = 240

// Encode returns an item's JSON, made inert. Of an event it writes only the fields that events have.
func Encode(item *api.Item) []byte {
	if item.Type != api.Event {
		return marshal(item)
	}
	size := itemOverhead + len(item.Key) + base64.StdEncoding.EncodedLen(len(item.PayloadBase64))
	if item.Payload != nil {
		size += len(*item.Payload)
	}
	out := strconv.AppendUint(append(make([]byte, 0, size), `{"type":"event","lamport":`...), item.Lamport, 10)
	out = appendString(append(out, `,"origin":`...), item.Origin)
	out = append(item.Time.AppendFormat(append(out, `,"time":"`...), time.RFC3339Nano), '"')
	out = appendText(out, `,"id":`, item.ID)
	out = appendText(out, `,"topic":`, item.Topic)
	if item.Seq != 0 {
		out = strconv.AppendUint(append(out, `,"seq":`...), item.Seq, 10)
	}
	out = appendText(out, `,"key":`, item.Key)
	if item.Payload != nil {
		out = appendString(append(out, `,"payload":`...), *item.Payload)
	}
	if len(item.PayloadBase64) > 0 {
		out = append(base64.StdEncoding.AppendEncode(append(out, `,"payload_base64":"`...), item.PayloadBase64), '"')
	}
	out = appendText(out, `,"receipt":`, item.Receipt)
	if item.Attempt != 0 {
		out = strconv.AppendInt(append(out, `,"attempt":`...), int64(item.Attempt), 10)
	}
	if item.AckTimeout != 0 {
		out = appendText(out, `,"ack_timeout":`, item.AckTimeout.String())
	}
	return append(out, '}')
}

// appendText leaves out a field that is empty.
func appendText(out []byte, name, text string) []byte {
	if text == "" {
		return out
	}
	return appendString(append(out, name...), text)
}

func appendString(out []byte, text string) []byte {
	out, plain := inert.AppendPlain(out, text)
	if !plain {
		out = append(out, marshal(text)...)
	}
	return out
}

func marshal[T *api.Item | string](value T) []byte {
	data, _ := json.Marshal(value) // neither has a part that can fail
	return inert.JSON(data)
}
