package config

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/internal/store"
)

// NewKey returns a random key, as a line of the key file holds it.
func NewKey() string {
	key := make([]byte, 32)
	rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

// Keyring reads the key file. A member that founds a cluster makes a missing
// one; a member with seeds needs theirs, and a new key could never join them.
func (c *Config) Keyring() (ring *memberlist.Keyring, made bool, err error) {
	path := string(c.KeyFile)
	text, err := readText(path)
	if made = errors.Is(err, fs.ErrNotExist); made {
		if len(c.Join) > 0 {
			return nil, false, fmt.Errorf("cannot join without the cluster's key: copy the key file of one of its members to %s, or name it with --key-file", path)
		}
		text = []byte(NewKey() + "\n")
		err = store.WriteFile(path, text)
	}
	if err != nil {
		return nil, false, fmt.Errorf("cannot use the key file: %w", err)
	}
	keys, err := parseKeys(path, string(text))
	if err != nil {
		return nil, false, err
	}
	ring, err = memberlist.NewKeyring(keys, keys[0])
	return ring, made, err
}

// parseKeys never quotes a line in an error: it may be most of a key.
func parseKeys(path, text string) ([][]byte, error) {
	const remedy = "copy the cluster's key file again, or make a key with `swimd keygen`"
	var keys [][]byte
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(line, "="))
		if err != nil {
			return nil, fmt.Errorf("%s:%d: not a base64 key: %s", path, i+1, remedy)
		}
		if memberlist.ValidateKey(key) != nil {
			return nil, fmt.Errorf("%s:%d: a key has 16, 24 or 32 bytes, and this one has %d: %s", path, i+1, len(key), remedy)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no key: %s", path, remedy)
	}
	return keys, nil
}
