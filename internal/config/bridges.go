package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/swimd/swimd/internal/bridge"
	"github.com/swimd/swimd/internal/keys"
	"github.com/swimd/swimd/internal/textfile"
)

// Bridge is a [[bridge]] table.
type Bridge struct {
	bridge.Settings
	Bind    string `toml:"bind"`
	KeyFile Path   `toml:"key_file"`
}

// checkBridges returns the index of the first bridge that is wrong.
func checkBridges(bridges []Bridge) (int, error) {
	seen := map[string]bool{}
	for i, b := range bridges {
		if b.Name == "" {
			return i, errors.New(`a bridge needs a name, such as name = "legacy"`)
		}
		err := b.Check()
		if err == nil {
			_, err = b.bind()
		}
		if err == nil && seen[strings.ToLower(b.Name)] {
			err = errors.New("it is declared twice: give each pool a name of its own")
		}
		if err != nil {
			return i, fmt.Errorf("bridge %q: %w", b.Name, err)
		}
		seen[strings.ToLower(b.Name)] = true
	}
	return 0, nil
}

func (b Bridge) bind() (netip.AddrPort, error) {
	listen := listenOn(netip.Addr{}, bridge.DefaultPort)
	if err := ifSet(b.Bind, func(text string) error { return listen.UnmarshalText([]byte(text)) }); err != nil {
		return netip.AddrPort{}, fmt.Errorf("bind: %w", err)
	}
	return listen.Addr, unless(!listen.Off, "bind cannot be off: remove the bridge instead")
}

// Pools returns the bridges' settings, with the keys that their files hold now.
func (c *Config) Pools() ([]bridge.Pool, error) {
	var pools []bridge.Pool
	for _, b := range c.Bridges {
		bind, err := b.bind()
		pool := bridge.Pool{Settings: b.Settings, Bind: bind}
		if err == nil && b.KeyFile != "" {
			pool.Keys, err = readPoolKeys(string(b.KeyFile))
		}
		if err != nil {
			return nil, fmt.Errorf("bridge %q: %w", b.Name, err)
		}
		pool.Name = strings.ToLower(b.Name)
		pools = append(pools, pool)
	}
	return pools, nil
}

// readPoolKeys reads one base64 key a line, or the JSON list that is Serf's keyring file.
func readPoolKeys(path string) ([][]byte, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the pool's key: %w; key_file must name a file that the agent's user may read", err)
	}
	var lines []string
	if !bytes.Contains(text, []byte(`"`)) || !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		lines = []string{string(text)}
	} else if err := json.Unmarshal(text, &lines); err != nil {
		return nil, fmt.Errorf("%s is not a JSON list of keys (%w): copy Serf's keyring file again", path, err)
	}
	ring, err := keys.Parse(path, strings.Join(lines, "\n"))
	if err != nil { // its remedy is for the cluster's own keys
		return nil, fmt.Errorf("%s does not hold the pool's keys: write one base64 key of 16, 24 or 32 bytes a line, or copy Serf's keyring file", path)
	}
	return ring.GetKeys(), nil
}
