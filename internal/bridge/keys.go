package bridge

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/store"
)

// keySums holds a checksum of each bridge's key_file as last read. A Serf pool
// rotates keys by itself, and the agent may not be able to write key_file, so
// they go to a file in the data folder. That file counts until key_file changes.
const keySums store.Table[[sha256.Size]byte] = "bridge key sums"

func sumOf(keys [][]byte) [sha256.Size]byte { return sha256.Sum256(fmt.Appendf(nil, "%x", keys)) }

// openKeyring returns nil for an unencrypted pool.
func (b *bridge) openKeyring() (*memberlist.Keyring, error) {
	keys := b.pool.Keys
	if len(keys) == 0 {
		return nil, nil
	}
	sums, err := keySums.Load(b.store)
	if err != nil {
		return nil, err
	}
	if sum, known := sums[b.pool.Name]; !known {
		b.save(keySums.Put(b.pool.Name, sumOf(keys)))
	} else if sum != sumOf(keys) {
		if err := b.dropRotatedKeys(keys); err != nil {
			return nil, err
		}
	}
	rotated, err := readRotatedKeys(b.rotatedKeys)
	if err == nil {
		return rotated, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		b.log.Warn("cannot read the keys that the pool installed, so key_file's are used", "file", b.rotatedKeys, "err", err)
	}
	return memberlist.NewKeyring(keys, keys[0])
}

// readRotatedKeys reads what Serf writes: a JSON list of base64 keys.
func readRotatedKeys(path string) (*memberlist.Keyring, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var keys [][]byte
	if json.Unmarshal(text, &keys) != nil || len(keys) == 0 {
		return nil, errors.New("it is not a list of keys")
	}
	return memberlist.NewKeyring(keys, keys[0])
}

func (b *bridge) dropRotatedKeys(configured [][]byte) error {
	if err := os.Remove(b.rotatedKeys); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	b.save(keySums.Put(b.pool.Name, sumOf(configured)))
	return nil
}

// setKeys makes these the keys in use, if key_file has changed.
func (b *bridge) setKeys(keys [][]byte) error {
	if b.keyring == nil || len(keys) == 0 || sumOf(keys) == sumOf(b.pool.Keys) {
		return nil // turning encryption on or off takes a restart
	}
	var errs []error
	for _, key := range keys {
		errs = append(errs, b.keyring.AddKey(key))
	}
	errs = append(errs, b.keyring.UseKey(keys[0]))
	// From the end, since RemoveKey shifts the later keys under the packets being read.
	for _, key := range slices.Backward(slices.Clone(b.keyring.GetKeys())) {
		if !slices.ContainsFunc(keys, func(kept []byte) bool { return bytes.Equal(kept, key) }) {
			errs = append(errs, b.keyring.RemoveKey(key))
		}
	}
	b.pool.Keys = keys
	chans.Signal(b.rejoin)
	return errors.Join(append(errs, b.dropRotatedKeys(keys))...)
}
