package eventjson

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode/utf8"

	"github.com/swimd/swimd/httpapi/api"
)

// Decode reads an item of any type.
func Decode(line []byte) (api.Item, error) {
	var item api.Item
	if eachField(line, func(name, value []byte) bool { return setField(&item, name, value) }) {
		return item, nil
	}
	var other api.Item // apart, so that only this one escapes to the heap
	err := json.Unmarshal(line, &other)
	return other, err
}

// Content reads one line of a batch. It reports false for one that is not plainly right, which the caller must judge.
func Content(line []byte) (content api.Content, ok bool) {
	ok = eachField(line, func(name, value []byte) bool { return setContent(&content, name, value) })
	return content, ok
}

func setField(item *api.Item, name, value []byte) (ok bool) {
	switch string(name) {
	case "type":
		item.Type, ok = api.Event, string(value) == `"event"`
	case "lamport":
		item.Lamport, ok = number(value, 64)
	case "origin":
		item.Origin, ok = text(value)
	case "time":
		ok = item.Time.UnmarshalJSON(value) == nil
	case "id":
		item.ID, ok = text(value)
	case "topic":
		item.Topic, ok = text(value)
	case "seq":
		item.Seq, ok = number(value, 64)
	case "receipt":
		item.Receipt, ok = text(value)
	case "attempt":
		attempt, valid := number(value, 31)
		item.Attempt, ok = int(attempt), valid
	case "ack_timeout":
		duration, valid := text(value)
		ok = valid && item.AckTimeout.UnmarshalText([]byte(duration)) == nil
	default:
		ok = setContent(&item.Content, name, value)
	}
	return ok
}

func setContent(content *api.Content, name, value []byte) (ok bool) {
	switch string(name) {
	case "key":
		content.Key, ok = text(value)
	case "payload":
		content.Payload = new(string)
		*content.Payload, ok = text(value)
	case "payload_base64":
		var payload []byte
		ok = value[0] == '"' && json.Unmarshal(value, &payload) == nil
		content.PayloadBase64 = payload
	}
	return ok
}

// eachField reports whether a line is an object of strings and whole numbers, all of which take accepted.
func eachField(line []byte, take func(name, value []byte) bool) bool {
	for before := byte('{'); len(line) > 0 && line[0] == before; before = ',' {
		name, rest := token(line[1:])
		if len(name) < 2 || name[0] != '"' || len(rest) == 0 || rest[0] != ':' {
			return false
		}
		var value []byte
		if value, line = token(rest[1:]); len(value) == 0 || !take(name[1:len(name)-1], value) {
			return false
		}
		if string(line) == "}" {
			return true
		}
	}
	return false
}

// token cuts a string with its quotes, or a run of digits, from the start. It is empty if there is neither.
func token(data []byte) (_, rest []byte) {
	data = bytes.TrimPrefix(data, []byte(" "))
	if len(data) == 0 || data[0] != '"' {
		end := 0
		for end < len(data) && '0' <= data[end] && data[end] <= '9' {
			end++
		}
		return data[:end], data[end:]
	}
	for i := 1; i < len(data) && data[i] >= ' '; i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return data[:i+1], data[i+1:]
		}
	}
	return nil, nil
}

func number(token []byte, bits int) (uint64, bool) {
	n, err := strconv.ParseUint(string(token), 10, bits)
	return n, err == nil && (token[0] != '0' || len(token) == 1)
}

func text(token []byte) (_ string, ok bool) {
	if token[0] != '"' || !utf8.Valid(token) {
		return "", false
	}
	if bytes.IndexByte(token, '\\') < 0 {
		return string(token[1 : len(token)-1]), true
	}
	var unescaped string
	err := json.Unmarshal(token, &unescaped)
	return unescaped, err == nil
}
