package swim

import (
	"net/netip"
	"slices"
)

// Via is a way of carrying a message.
type Via uint8

// The ways to a peer.
const (
	Datagram Via = iota
	Stream       // a connection to the address, dialled if there is none
	Inbound      // the connection that the peer opened from the address, if it is still open
)

// Route says where a message goes, or where it came from. A reply may take the
// route that the request came by; a member is never identified by it.
type Route struct {
	Addr netip.AddrPort
	Via  Via
}

// Sender is the run that a message came from, and the route that it took.
type Sender struct {
	ID    ID
	Nonce uint32
	Route Route
}

// Message is what detectors say to each other. The field numbers are shared
// with disseminate.Message, since the two travel in one packet.
type Message struct {
	Ping    *Ping    `cbor:"6,keyasint,omitempty"`
	Ack     *Ack     `cbor:"7,keyasint,omitempty"`
	Check   *Check   `cbor:"8,keyasint,omitempty"`
	Report  *Report  `cbor:"9,keyasint,omitempty"`
	Hello   *Hello   `cbor:"10,keyasint,omitempty"`
	Welcome *Welcome `cbor:"11,keyasint,omitempty"`
	// About holds news of the sender, the receiver or a suspect, that must not wait for gossip.
	About []*Update `cbor:"12,keyasint,omitempty"`
}

// Valid reports whether a decoded message is safe to receive.
func (m *Message) Valid() bool {
	return AllValid(m.About) && (m.Welcome == nil || m.Welcome.Holder == nil || m.Welcome.Holder.Valid())
}

// AllValid reports whether every decoded update is safe to learn.
func AllValid(updates []*Update) bool {
	return !slices.ContainsFunc(updates, func(u *Update) bool { return !u.Valid() })
}

// Ping asks the named member for an Ack. Anyone else at its address stays silent.
type Ping struct {
	To  ID     `cbor:"1,keyasint"`
	Seq uint32 `cbor:"2,keyasint"`
	// Round is set only on the first ping of a period's probe.
	Round uint32 `cbor:"3,keyasint,omitempty"`
	Retry bool   `cbor:"4,keyasint,omitempty"`
	// Padding tests whether the path carries large datagrams.
	Padding []byte `cbor:"5,keyasint,omitempty"`
}

// Ack answers a Ping.
type Ack struct {
	Seq uint32 `cbor:"1,keyasint"`
	// Retry repeats the ping's, so that only a first try is timed.
	Retry bool `cbor:"2,keyasint,omitempty"`
	// HearsDatagrams, on a stream, says that the sender's recent datagrams did arrive.
	HearsDatagrams bool `cbor:"3,keyasint,omitempty"`
}

// Check asks a witness to ping a silent member once more: SWIM's indirect probe.
type Check struct {
	Seq    uint32         `cbor:"1,keyasint"`
	Target ID             `cbor:"2,keyasint"`
	Nonce  uint32         `cbor:"3,keyasint"`
	Addr   netip.AddrPort `cbor:"4,keyasint"`
	// Dial asks for a TCP handshake as well.
	Dial bool `cbor:"5,keyasint,omitempty"`
}

// Report tells the accuser all that a witness has found so far.
type Report struct {
	Seq   uint32 `cbor:"1,keyasint"`
	Acked bool   `cbor:"2,keyasint,omitempty"`
	Pings int    `cbor:"3,keyasint,omitempty"`
	Dial  Dial   `cbor:"4,keyasint,omitempty"`
}

// Hello asks to join. It holds no record: nobody hears of a newcomer until its name is clear.
type Hello struct {
	// To names the member expected at the address, or is 0 for a seed.
	To ID `cbor:"1,keyasint,omitempty"`
	// Dialled is the address that the newcomer used. The Welcome repeats it.
	Dialled netip.AddrPort `cbor:"2,keyasint"`
	// Advertised is where the newcomer says that it can be reached.
	Advertised netip.AddrPort `cbor:"3,keyasint"`
}

// Welcome answers a Hello.
type Welcome struct {
	// Nonce is the newcomer's, so that an earlier run's Welcome means nothing.
	Nonce   uint32         `cbor:"1,keyasint"`
	Dialled netip.AddrPort `cbor:"2,keyasint"`
	// Holder is the record that the cluster has under the newcomer's name.
	Holder *Update `cbor:"3,keyasint,omitempty"`
	// Unreachable says that the newcomer did not answer at its advertised address.
	Unreachable bool `cbor:"4,keyasint,omitempty"`
}
