package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const aBridge = "[[bridge]]\nname = 'Legacy'\nkind = 'serf'\n"

func TestBridgesAddUpAndReadEitherKindOfKeyFile(t *testing.T) {
	first, second := NewKey(), NewKey()
	dir := folder(t, values{
		"swimd.toml":       aBridge + "key_file = 'serf.keys'",
		"serf.keys":        fmt.Sprintf("\ufeff[\r\n  %q,\r\n  %q\r\n]", first, second),
		"conf.d/more.toml": "[[bridge]]\nname = 'app'\nkind = 'memberlist'\nbind = '10.0.0.1'\nkey_file = 'app.key'",
		"conf.d/app.key":   first + " \r\n",
	})
	pools, err := mustLoad(t, dir, nil, nil).Pools()
	equal(t, err, nil)
	var got []string
	for _, p := range pools {
		got = append(got, fmt.Sprint(p.Name, " ", p.Bind.Addr().IsValid(), " ", p.Bind.Port(), " ", len(p.Keys)))
	}
	equal(t, got, []string{"legacy false 7946 2", "app true 7946 1"})
}

func TestABadBridgeIsRefusedWithItsPlaceAndCause(t *testing.T) {
	const rule = aBridge + "[[bridge.service]]\n"
	for text, want := range (values{
		"[[bridge]]\nkind = 'serf'":                       `:1: a bridge needs a name`,
		"[[bridge]]\nname = 'a'":                          `:1: bridge "a": kind is ""`,
		"[[bridge]]\nname = 'a b'":                        `bridge name "a b" cannot be used`,
		"bridge = 'legacy'":                               `bridge must be written [[bridge]]`,
		aBridge + aBridge:                                 `:4: bridge "Legacy": it is declared twice`,
		aBridge + "keyfile = 'x'":                         `:4: unknown key "bridge.keyfile"; the nearest known key is "bridge.key_file"`,
		aBridge + "bind = 'off'":                          `bind cannot be off`,
		aBridge + "bind = 'old-1'":                        `bind: "old-1" is not an address`,
		aBridge + "join = ['a:b']":                        `join: "a:b" is not a seed`,
		aBridge + "profile = 'fast'":                      `"fast" is not a profile`,
		aBridge + "delegate_version = 2":                  `delegate_version is for memberlist`,
		aBridge + "key_file = 'absent'":                   `cannot read the pool's key`,
		aBridge + "key_file = 'swimd.toml'":               `does not hold the pool's keys`,
		rule + "port = 80":                                `number 1: it needs a name`,
		rule + "name = 'web'":                             `number 1: it needs a port`,
		rule + "name = 'web'\nport = 99999":               `port 99999 is out of range`,
		rule + "name = 'web'\nport = 1\nmatch = {dc = 1}": `"bridge.service.match.dc" must be text in quotes`,
	}) {
		c, err := load(filepath.Join(folder(t, values{"swimd.toml": text}), "swimd.toml"), nil, nil)
		if err == nil {
			_, err = c.Pools()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
