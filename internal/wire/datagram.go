package wire

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"

	"golang.org/x/crypto/chacha20poly1305"
)

// The first byte of a datagram says what is sealed in it. A release that
// cannot be read by skipping fields would take new numbers.
const (
	wholePacket byte = 1
	onePiece    byte = 2
)

const (
	// SealOverhead is what sealing adds to a packet.
	SealOverhead = 1 + chacha20poly1305.NonceSizeX + chacha20poly1305.Overhead
	// DefaultDatagram crosses any IPv6 path and common tunnels in one piece.
	DefaultDatagram = 1200
	// headerRoom is what a packet may need beside its updates.
	headerRoom = 80
)

// MaxPayload returns how many bytes of updates fit in a datagram of this size.
func MaxPayload(datagram int) int { return datagram - SealOverhead - headerRoom }

// ErrNotOurs means that no installed key opens a datagram under this cluster's name.
var ErrNotOurs = errors.New("it is not sealed with our key and cluster name")

// DeriveKey returns 32 bytes for one purpose from a cluster key, so that no two purposes share a key.
func DeriveKey(key []byte, purpose string) []byte {
	derived, err := hkdf.Key(sha256.New, key, nil, "swimd "+purpose, chacha20poly1305.KeySize)
	if err != nil {
		panic(err) // only a length beyond what HKDF can give
	}
	return derived
}

// Sealer seals and opens datagrams with XChaCha20-Poly1305, whose nonces are
// long enough to be random however many members share a key. It is immutable.
type Sealer struct {
	ciphers []cipher.AEAD
	// associated holds, for each kind of datagram, that kind and the cluster's name.
	associated map[byte][]byte
}

// NewSealer returns a sealer that seals with the first key and opens with any.
func NewSealer(keys [][]byte, cluster string) *Sealer {
	s := &Sealer{associated: map[byte][]byte{}}
	for _, kind := range []byte{wholePacket, onePiece} {
		s.associated[kind] = append([]byte{kind}, cluster...)
	}
	for _, key := range keys {
		aead, err := chacha20poly1305.NewX(DeriveKey(key, "datagram"))
		if err != nil {
			panic(err) // only a key of the wrong size
		}
		s.ciphers = append(s.ciphers, aead)
	}
	return s
}

// Seal turns an encoded packet into datagrams of at most limit bytes. There is
// more than one only where a large packet finds no stream to take.
func (s *Sealer) Seal(packet []byte, limit int) [][]byte {
	if len(packet)+SealOverhead <= limit {
		return [][]byte{s.seal(wholePacket, packet)}
	}
	var datagrams [][]byte
	for _, piece := range cut(packet, limit-SealOverhead) {
		datagrams = append(datagrams, s.seal(onePiece, piece))
	}
	return datagrams
}

func (s *Sealer) seal(kind byte, plain []byte) []byte {
	datagram := make([]byte, 1+chacha20poly1305.NonceSizeX, SealOverhead+len(plain))
	datagram[0] = kind
	rand.Read(datagram[1:])
	return s.ciphers[0].Seal(datagram, datagram[1:], plain, s.associated[kind])
}

// Open returns the encoded packet in a datagram, or nil if it was a piece and others are still to come.
func (s *Sealer) Open(datagram []byte, pieces *Pieces) ([]byte, error) {
	if len(datagram) < SealOverhead || s.associated[datagram[0]] == nil {
		return nil, ErrNotOurs
	}
	kind, nonce, sealed := datagram[0], datagram[1:1+chacha20poly1305.NonceSizeX], datagram[1+chacha20poly1305.NonceSizeX:]
	for _, aead := range s.ciphers {
		if plain, err := aead.Open(nil, nonce, sealed, s.associated[kind]); err == nil {
			if kind == onePiece {
				return pieces.add(plain), nil
			}
			return plain, nil
		}
	}
	return nil, ErrNotOurs
}
