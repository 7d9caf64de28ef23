package store

import "errors"

// Identity is whose gossip state is saved.
type Identity struct {
	Name    string `cbor:"1,keyasint"`
	Cluster string `cbor:"2,keyasint"`
}

type savedGossip struct {
	Owner Identity `cbor:"1,keyasint"`
	State []byte   `cbor:"2,keyasint"`
}

const gossipTable Table[savedGossip] = "gossip"

const gossipKey = "self"

// Gossip returns what SaveGossip stored for this identity, or nil. Under
// another name or cluster, the old generation and peers mean nothing.
func (s *Store) Gossip(owner Identity) ([]byte, error) {
	table, err := gossipTable.Load(s)
	if saved := table[gossipKey]; saved.Owner == owner {
		return saved.State, err
	}
	return nil, err
}

// SaveGossip stores the protocol's state.
func (s *Store) SaveGossip(owner Identity, state []byte) error {
	return s.Write(gossipTable.Put(gossipKey, savedGossip{owner, state}))
}

// SetGossipAside moves state that the protocol could not read to a file of its own.
func (s *Store) SetGossipAside(state []byte, cause error) error {
	aside, err := s.reserveAside("gossip")
	if err != nil {
		return errors.Join(cause, err)
	}
	if err := WriteFile(aside, state); err != nil {
		return errors.Join(cause, err)
	}
	s.reportDamage("the saved gossip state", cause, aside, "the remembered peers are lost")
	return s.Write(gossipTable.Delete(gossipKey))
}
