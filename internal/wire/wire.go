// Package wire turns packets into bytes and back. A packet is CBOR with
// numbered fields; a reader skips the fields that it does not know, so members
// of different releases can share a cluster. The package does no I/O.
package wire

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/node"
)

// MaxPacket bounds an encoded packet. The largest record that the limits on
// tags and instances allow fits, beside a batch of others.
const MaxPacket = 32 << 20

// Encode appends a packet to a buffer.
func Encode(buf *bytes.Buffer, p *node.Packet) {
	if err := cbor.MarshalToBuffer(p, buf); err != nil {
		panic(err) // the types are fixed, and all of them can be encoded
	}
}

// Decode reads a packet, which shares no memory with data.
func Decode(data []byte) (*node.Packet, error) {
	p := new(node.Packet)
	if err := cbor.Unmarshal(data, p); err != nil {
		return nil, fmt.Errorf("decoding a packet: %w", err)
	}
	if !p.Valid() {
		return nil, errors.New("decoding a packet: it holds an impossible record")
	}
	return p, nil
}
