package node

import (
	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

// Packet is all that one member says to another in one datagram or frame.
// It is never modified once sent.
type Packet struct {
	From  swim.ID `cbor:"1,keyasint"`
	Nonce uint32  `cbor:"2,keyasint"`
	// Lamport is the sender's clock. Only a welcome needs it; news carries its own stamps.
	Lamport uint64 `cbor:"5,keyasint,omitempty"`
	Detection
	Dissemination
	Events
	// StateDigest rides wherever Digest does. It is the fingerprint of shared values and groups, or 0 if there are none.
	StateDigest uint32 `cbor:"23,keyasint,omitempty"`
	// Letter has a packet to itself. The driver passes it on, and the node never sees it.
	Letter []byte `cbor:"24,keyasint,omitempty"`
}

// Detection is the detector's part of a packet. All parts share one set of field numbers on the wire.
type Detection = swim.Message

// Dissemination is the part that spreads the member table.
type Dissemination = disseminate.Message

// Events is the part that spreads published events.
type Events = disseminate.EventMessage

// Valid reports whether a decoded packet is safe to receive.
func (p *Packet) Valid() bool {
	return p.Detection.Valid() && p.Dissemination.Valid() && p.Events.Valid()
}
