package transport

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/swimd/swimd/internal/wire"
)

// credentials is all that is derived from the cluster's keys and name.
type credentials struct {
	sealer, echoes *wire.Sealer
	identities     []ed25519.PrivateKey
	// calling offers callProtocol. It also serves the listener, which takes a dialer that offers nothing for a stream.
	streaming, calling *tls.Config
}

// newCredentials gives every holder of a key the same Ed25519 identity. A peer
// proves that it holds the key by signing the handshake with that identity, so
// no authority, name or clock takes part.
func newCredentials(keys [][]byte, cluster string) (*credentials, error) {
	if len(keys) == 0 {
		return nil, errors.New("there is no cluster key")
	}
	var identities []ed25519.PrivateKey
	var echoKeys [][]byte
	for _, key := range keys {
		echoKeys = append(echoKeys, wire.DeriveKey(key, "echo"))
		identities = append(identities, ed25519.NewKeyFromSeed(wire.DeriveKey(key, "stream "+cluster)))
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(nil, template, template, identities[0].Public(), identities[0])
	if err != nil {
		return nil, fmt.Errorf("making the certificate for streams: %w", err)
	}
	c := &credentials{sealer: wire.NewSealer(keys, cluster), echoes: wire.NewSealer(echoKeys, cluster), identities: identities}
	c.streaming = &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: identities[0]}},
		ClientAuth:   tls.RequireAnyClientCert,
		// There is no chain to verify. VerifyConnection, which runs at both ends, decides.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !c.trusts(state) {
				return wire.ErrNotOurs
			}
			return nil
		},
		// Streams are opened to members that may be in trouble, so a handshake should fit in one packet.
		CurvePreferences:       []tls.CurveID{tls.X25519},
		SessionTicketsDisabled: true,
	}
	c.calling = c.streaming.Clone()
	c.calling.NextProtos = []string{callProtocol}
	return c, nil
}

// trusts reports whether the other end of a connection proved one of the keys.
func (c *credentials) trusts(state tls.ConnectionState) bool {
	return slices.ContainsFunc(c.identities, func(identity ed25519.PrivateKey) bool {
		return identity.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey)
	})
}

// SetKeys replaces the keys for datagrams and streams in one step, and ends
// the streams that were authenticated by a key that is gone.
func (t *Transport) SetKeys(keys [][]byte) error {
	next, err := newCredentials(keys, t.config.Cluster)
	if err != nil {
		return err
	}
	t.credentials.Store(next)
	t.mu.Lock()
	streams := slices.Collect(maps.Values(t.streams))
	t.mu.Unlock()
	for _, s := range streams {
		s.breakIfUntrusted()
	}
	return nil
}
