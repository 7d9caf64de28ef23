package eventlog

import "github.com/fxamacker/cbor/v2"

// Event is what a publisher gives for one event of a batch.
type Event struct {
	_       struct{} `cbor:",toarray"`
	Key     string
	Payload []byte
}

// Pack returns the body of a batch.
func Pack(events []Event) []byte {
	body, err := cbor.Marshal(events)
	if err != nil {
		panic(err) // the type is fixed, and can be encoded
	}
	return body
}

// Events returns the events of an entry that is a batch, or false if its body is not what Pack made.
func (e Entry) Events() (events []Event, ok bool) {
	err := cbor.Unmarshal(e.Batch.Body, &events)
	return events, err == nil && uint64(len(events)) == e.Len()
}
