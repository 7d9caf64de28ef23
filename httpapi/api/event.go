package api

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits on publishing.
const (
	MaxPayload = 256 << 10
	// MaxName bounds a topic, a key and an idempotency key.
	MaxName = 255
	// MaxBatchEvents and MaxBatchBytes bound one request. The bytes are those of its payloads and keys.
	MaxBatchEvents = 10_000
	MaxBatchBytes  = 1 << 20
)

// Oldest is the cursor that asks for every published event that the agent retains.
const Oldest = "oldest"

// CursorHeader holds the cursor at which a stream of published events starts.
const CursorHeader = "Swimd-Cursor"

// Content is what an event carries. It is also one line of a batch in JSON.
type Content struct {
	// Key is the publisher's own label, such as the id of what the event is about.
	Key string `json:"key,omitempty"`
	// Payload holds UTF-8 text, and PayloadBase64 any other bytes.
	Payload       *string `json:"payload,omitempty"`
	PayloadBase64 []byte  `json:"payload_base64,omitempty"`
}

// NewContent puts a payload in the field that suits it.
func NewContent(key string, payload []byte) Content {
	if utf8.Valid(payload) {
		return Content{Key: key, Payload: new(string(payload))}
	}
	return Content{Key: key, PayloadBase64: payload}
}

// Bytes returns the payload, from whichever field has it.
func (c Content) Bytes() []byte {
	if c.Payload != nil {
		return []byte(*c.Payload)
	}
	return c.PayloadBase64
}

// Receipt is the answer to POST /v1/events/{topic}. It describes the last event of the request.
type Receipt struct {
	ID      string `json:"id"`
	Origin  string `json:"origin"`
	Seq     uint64 `json:"seq"`
	Lamport uint64 `json:"lamport"`
	// Count is how many events the request had. Their numbers and stamps are consecutive.
	Count int `json:"count"`
	// Repeat says that an earlier request with the same Idempotency-Key published them.
	Repeat bool `json:"repeat,omitempty"`
}

// GapReason says why a stream cannot have some events.
type GapReason string

// The reasons for a gap.
const (
	GapExpired       GapReason = "expired"        // retention dropped them before the reader came to them
	GapMissed        GapReason = "missed"         // retention dropped them before they reached this agent
	GapAbsent        GapReason = "absent"         // the agent was out of touch for longer than retention
	GapDamaged       GapReason = "damaged"        // the agent's disk lost them
	GapUnknownCursor GapReason = "unknown_cursor" // the cursor is not a place in this agent's log
)

// Missed is a run of one origin's events that a stream cannot have.
type Missed struct {
	Origin string `json:"origin"`
	// FirstSeq is 0 where it is not known: the reader may have had some, or all.
	FirstSeq uint64 `json:"first_seq,omitempty"`
	LastSeq  uint64 `json:"last_seq"`
	LastID   string `json:"last_id"`
}

// CheckTopic returns why a name cannot be a topic, or nil.
func CheckTopic(topic string) error {
	if len(topic) == 0 || len(topic) > MaxName {
		return fmt.Errorf("a topic has 1 to %d bytes, not %d", MaxName, len(topic))
	}
	if !printable(topic) || strings.ContainsAny(topic, " *,") {
		return fmt.Errorf("%q is not a topic: use printable text without spaces, commas or *, such as orders.created", topic)
	}
	return nil
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}
