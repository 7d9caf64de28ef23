package api

import (
	"fmt"
	"time"
)

// The limits on shared values.
const (
	MaxValue = 256 << 10
	// MaxValuesBytes bounds all of them together. Past it an agent refuses writes that would add to them.
	MaxValuesBytes = 64 << 20
)

// ConflictsHeader counts the concurrent versions that lost. It is absent if there are none.
const ConflictsHeader = "Swimd-Conflicts"

// Data is the bytes of a shared value.
type Data struct {
	// Value holds UTF-8 text, and ValueBase64 any other bytes.
	Value       *string `json:"value,omitempty"`
	ValueBase64 []byte  `json:"value_base64,omitempty"`
}

// NewData puts a value in the field that suits it.
func NewData(value []byte) Data {
	content := NewContent("", value)
	return Data{content.Payload, content.PayloadBase64}
}

// ValueBytes returns the value, from whichever field has it.
func (d Data) ValueBytes() []byte {
	return Content{Payload: d.Value, PayloadBase64: d.ValueBase64}.Bytes()
}

// Winner is what a plain read of a key gives.
type Winner struct {
	Key string `json:"key"`
	Data
	// Version names all the key's concurrent versions together. It is the ETag without its quotes.
	Version string `json:"version"`
	// Conflicts counts the concurrent versions that lost.
	Conflicts int `json:"conflicts,omitempty"`
}

// Value is a shared value as a list or a snapshot has it.
type Value struct {
	Winner
	// Origin is the member that took the write, and Time is by that member's clock.
	Origin string    `json:"origin"`
	Time   time.Time `json:"time"`
}

// Version is one of a key's concurrent versions.
type Version struct {
	Key string `json:"key"`
	Data
	// Version is the write's id: its writer, and its number among that writer's.
	Version string    `json:"version"`
	Origin  string    `json:"origin"`
	Time    time.Time `json:"time"`
	// Clock is its vector clock: for each of the key's latest writers, the last write that this one is or follows.
	Clock map[string]uint64 `json:"clock"`
}

// Written is the answer to PUT /v1/kv/{key}.
type Written struct {
	Key     string `json:"key"`
	Version string `json:"version"`
}

// ValueCounts sums up an agent's copy of the shared values.
type ValueCounts struct {
	Keys int `json:"keys"`
	// Bytes is what counts towards MaxValuesBytes.
	Bytes int `json:"bytes"`
	// Conflicts counts the keys that have concurrent versions.
	Conflicts int `json:"conflicts"`
}

// CheckKey returns why a name cannot be a shared value's key, or nil.
func CheckKey(key string) error {
	if len(key) == 0 || len(key) > MaxName {
		return fmt.Errorf("a key has 1 to %d bytes, not %d", MaxName, len(key))
	}
	if !printable(key) {
		return fmt.Errorf("%q is not a key: use printable UTF-8 text, such as config:theme", key)
	}
	return nil
}
