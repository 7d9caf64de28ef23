package config

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/internal/keys"
)

// NewKey returns a random key, as a line of the key file holds it.
func NewKey() string { return keys.Encode(keys.New()) }

// Keyring reads the key file, and makes it for a member that founds a cluster.
func (c *Config) Keyring() (ring *memberlist.Keyring, made bool, err error) {
	if ring, err = c.readKeyring(); ring != nil || err != nil {
		return ring, false, err
	}
	if err := keys.Write(string(c.KeyFile), keys.New()); err != nil {
		return nil, false, err
	}
	ring, err = keys.Read(string(c.KeyFile))
	return ring, true, err
}

// CheckKeyring returns the error that Keyring would, and makes nothing. It passes
// over the user's default key file: a unit that reads the same config has its own.
func (c *Config) CheckKeyring(getenv func(string) string) error {
	if dir, _ := userDataDir(getenv); c.KeyFile == Path(dir).join(keyFileName) {
		return nil
	}
	_, err := c.readKeyring()
	return err
}

// readKeyring returns nil if a key is yet to be made. A member with seeds needs theirs: a new key could never join them.
func (c *Config) readKeyring() (*memberlist.Keyring, error) {
	ring, err := keys.Read(string(c.KeyFile))
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return ring, err
	case len(c.Join) > 0:
		return nil, fmt.Errorf("cannot join without the cluster's key: copy the key file of one of its members to %s, or name it with --key-file", c.KeyFile)
	}
	return nil, nil
}
