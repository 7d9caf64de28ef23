package gossip

import (
	"math/rand/v2"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/swim"
)

// Replica is this member's copy of the state that all share. Its methods are
// called from the transport's goroutines, and must not block.
type Replica interface {
	// Compare takes a peer's digest of that state.
	Compare(peer swim.ID, digest uint32)
	// Receive takes a letter from a peer's replica.
	Receive(peer swim.ID, letter []byte)
}

// passToReplica reports whether that was all that the packet had.
func (d *Driver) passToReplica(p *node.Packet) bool {
	switch replica := d.config.Replica; {
	case replica == nil:
	case p.Letter != nil:
		replica.Receive(p.From, p.Letter)
	case p.Digest != nil:
		replica.Compare(p.From, p.StateDigest)
	}
	return p.Letter != nil
}

// Mail sends a letter to a peer's replica. It may be lost.
func (d *Driver) Mail(peer swim.ID, letter []byte) { d.postBulk(func() { d.node.Mail(peer, letter) }) }

// SetStateDigest sets the digest that peers' replicas compare with their own.
func (d *Driver) SetStateDigest(digest uint32) { d.post(func() { d.node.StateDigest = digest }) }

// AnyPeer returns a live member at random, other than this one and those excepted.
func (d *Driver) AnyPeer(except map[swim.ID]bool) (peer swim.ID, found bool) {
	d.call(func() {
		table := d.node.Table()
		others := table.Live() - 1
		for i, first := 0, rand.IntN(max(others, 1)); i < others && !found; i++ {
			peer = table.After(table.Self().ID, 1+(first+i)%others).ID
			found = !except[peer]
		}
	})
	return peer, found
}
