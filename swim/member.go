package swim

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"time"
)

// ID is a member's place on the ring, and its short name on the wire.
type ID uint64

// IDOf returns the ID of the member with this name, which is in lower case.
func IDOf(name string) ID {
	sum := sha256.Sum256([]byte(name))
	return ID(binary.BigEndian.Uint64(sum[:]))
}

// Run tells apart the processes that have held one name.
type Run struct {
	_ struct{} `cbor:",toarray"`
	// Generation rises with every start, and above any other seen for the name.
	Generation uint64
	// Nonce is random, so that a clone differs from its original.
	Nonce uint32
}

// Compare orders runs from oldest to newest.
func (r Run) Compare(other Run) int {
	return cmp.Or(cmp.Compare(r.Generation, other.Generation), cmp.Compare(r.Nonce, other.Nonce))
}

// Status is what the cluster believes of a run. Within one incarnation a
// higher status overrides a lower one. The numbers are part of the wire format.
type Status uint8

// The statuses, in the order in which they override each other.
const (
	Alive      Status = iota
	Suspect           // a witness could not reach it either
	Restarting        // it said that it will be back; still served, no longer probed
	Failed            // it stopped answering
	Left              // it said goodbye, or never came back from a restart
	Removed           // forgotten; kept unlisted for a while, so that it stays forgotten
)

func (s Status) String() string {
	return [...]string{"alive", "suspect", "restarting", "failed", "left", "removed"}[min(s, Removed)]
}

// Live reports whether a member takes part in probing and gossip.
func (s Status) Live() bool { return s <= Suspect }

// Serving reports whether a member's services belong in answers.
func (s Status) Serving() bool { return s <= Restarting }

// State is the part of a record that other members may write.
type State struct {
	// Incarnation is raised only by the member itself, to refute or to depart.
	Incarnation uint64 `cbor:"1,keyasint,omitempty"`
	Status      Status `cbor:"2,keyasint,omitempty"`
	// Shaky is the member's own word that it is losing packets or being paused.
	// Accusers then wait longer, so that its status does not flap.
	Shaky bool `cbor:"3,keyasint,omitempty"`
	// Lamport is the time at which the author of this state made it.
	Lamport uint64 `cbor:"4,keyasint,omitempty"`
	// Verdict says why another member wrote this state. It is nil in the member's own.
	Verdict *Verdict `cbor:"5,keyasint,omitempty"`
}

func (s State) compare(other State) int {
	return cmp.Or(cmp.Compare(s.Incarnation, other.Incarnation), cmp.Compare(s.Status, other.Status))
}

// Member is the record of one member. A record is never modified once made,
// so goroutines and simulated members share it freely.
type Member struct {
	ID    ID             `cbor:"1,keyasint"`
	Run   Run            `cbor:"2,keyasint"`
	State State          `cbor:"3,keyasint,omitzero"`
	Name  string         `cbor:"4,keyasint,omitempty"`
	Addr  netip.AddrPort `cbor:"5,keyasint,omitzero"`
	Data  Data           `cbor:"6,keyasint,omitzero"`
	// Age is how long a member that is not live had been so when this record was
	// made. It travels with the record, so relaying never extends a tombstone's life.
	Age time.Duration `cbor:"7,keyasint,omitempty"`
}

// Author names the member that wrote m.State.
func (m *Member) Author() string {
	if m.State.Verdict != nil {
		return m.State.Verdict.Accuser
	}
	return m.Name
}

// sameStanding reports whether an earlier record, which may be nil, is of the same run in the same state.
func (m *Member) sameStanding(old *Member) bool {
	return old != nil && old.Run == m.Run && old.State.compare(m.State) == 0
}

// Change is one step in what this member knows of another, or of itself.
// New.State.Lamport stamps a change of state, and New.Data.Lamport one of entries.
type Change struct {
	// Old is nil for a member that was unknown or removed.
	Old *Member
	// New is never nil. Its status is Removed when the member is no longer listed.
	New *Member
	// Keys lists the entries that were added, deleted or given another value.
	Keys []string
}
