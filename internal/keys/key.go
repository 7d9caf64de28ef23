// Package keys owns the cluster's keys: the key file, the keys that an agent
// runs with, and changing them on every member. No error or log line of its
// making holds a key, only a fingerprint. It seals nothing itself.
package keys

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/memberlist"
)

const fingerprintBytes = 6

// New returns a random key.
func New() []byte {
	key := make([]byte, 32)
	rand.Read(key)
	return key
}

// Encode returns a key as a line of the key file holds it.
func Encode(key []byte) string { return base64.StdEncoding.EncodeToString(key) }

// Fingerprint names a key without giving it away.
func Fingerprint(key []byte) string {
	sum := sha256.Sum256(append([]byte("swimd fingerprint "), key...))
	return fmt.Sprintf("%x", sum[:fingerprintBytes])
}

// Fingerprints names each of the keys.
func Fingerprints(keys [][]byte) []string {
	prints := make([]string, len(keys))
	for i, key := range keys {
		prints[i] = Fingerprint(key)
	}
	return prints
}

// CheckFingerprint does not quote what it refuses, which may be a key given by mistake.
func CheckFingerprint(text string) error {
	if len(text) != 2*fingerprintBytes || strings.Trim(text, "0123456789abcdef") != "" {
		return fmt.Errorf("that is not a fingerprint, which has %d hex digits: `swimd keys list` shows them", 2*fingerprintBytes)
	}
	return nil
}

// Decode reads one key. Like Parse, it never quotes the text: that may be most of a key.
func Decode(text string) ([]byte, error) {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(text), "="))
	if err != nil {
		return nil, errors.New("not a base64 key")
	}
	if memberlist.ValidateKey(key) != nil {
		return nil, fmt.Errorf("a key has 16, 24 or 32 bytes, and this one has %d", len(key))
	}
	return key, nil
}

// Parse reads the text of a key file, which errors call by this name.
func Parse(name, text string) (*memberlist.Keyring, error) {
	const remedy = "copy the cluster's key file again, or make a key with `swimd keygen`"
	var keys [][]byte
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		if line, _, _ = strings.Cut(line, "#"); strings.TrimSpace(line) == "" {
			continue
		}
		key, err := Decode(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w: %s", name, i+1, err, remedy)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no key: %s", name, remedy)
	}
	return memberlist.NewKeyring(keys, keys[0])
}
