package disseminate

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

// Network is what dissemination needs of the node around it.
type Network interface {
	Paths
	// Spread sends a message.
	Spread(to swim.Route, m Message)
}

// Message is what members send to spread changes. The field numbers are shared
// with swim.Message, since the two travel in one packet.
type Message struct {
	// Digest and Piggyback ride on a period's ping and its ack.
	Digest    *uint32        `cbor:"3,keyasint,omitempty"`
	Piggyback []*swim.Update `cbor:"4,keyasint,omitempty"`
	Push      *Push          `cbor:"13,keyasint,omitempty"`
	// Pushed acknowledges the Push with this number.
	Pushed uint32 `cbor:"14,keyasint,omitempty"`
	Sync   *Sync  `cbor:"15,keyasint,omitempty"`
}

// Valid reports whether a decoded message is safe to receive.
func (m *Message) Valid() bool {
	return swim.AllValid(m.Piggyback) &&
		(m.Push == nil || !slices.ContainsFunc(m.Push.Parcels, func(p Parcel) bool { return !p.Update.Valid() })) &&
		(m.Sync == nil || m.Sync.valid())
}
