package config

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/swim"
)

type values = map[string]string

// folder writes files into a new folder.
func folder(t *testing.T, files values) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(path string, env values, flags map[string][]string) (*Config, error) {
	all := values{"HOME": "/home/me"}
	maps.Copy(all, env)
	return Load(Sources{Path: path, Flags: flags, Getenv: func(name string) string { return all[name] }})
}

func mustLoad(t *testing.T, path string, env values, flags map[string][]string) *Config {
	t.Helper()
	c, err := load(path, env, flags)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	c := mustLoad(t, t.TempDir(), nil, nil)
	host, _ := os.Hostname()
	equal(t, []string{c.Name, c.Cluster, c.Domain, c.Bind.String(), c.HTTP.String(), c.DNS.String()},
		[]string{strings.ToLower(host), "default", "swim.internal", ":7950", "127.0.0.1:7951", "127.0.0.1:7953"})
	equal(t, []Path{c.KeyFile, c.Socket}, []Path{"/home/me/.local/state/swimd/keyring", "/home/me/.local/state/swimd/api.sock"})
	equal(t, c.Timing(), swim.LAN())

	c = mustLoad(t, t.TempDir(), values{"STATE_DIRECTORY": "/var/lib/swimd", "RUNTIME_DIRECTORY": "/run/swimd"}, nil)
	equal(t, []Path{c.KeyFile, c.Socket}, []Path{"/var/lib/swimd/keyring", "/run/swimd/api.sock"})
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	dir := folder(t, values{"swimd.toml": `
name = "file"
cluster = "file"
domain = "File."
join = ["file"]
http = "127.0.0.1:9000"
tags = { a = "file", b = "file", c = "file" }`})
	c := mustLoad(t, "",
		values{"SWIMD_CONFIG": dir, "SWIMD_NAME": "env", "SWIMD_CLUSTER": "env", "SWIMD_DOMAIN": "", "SWIMD_JOIN": "e1, e2", "SWIMD_TAG": "b=env,c=env", "SWIMD_LOG_LEVEL": "debug"},
		map[string][]string{"name": {"Flag"}, "tag": {"c=x,y=z"}, "http": {"::1"}, "dns-allow": {"10.1.2.3/8", "::1"}})
	equal(t, []string{c.Name, c.Cluster, c.Domain, c.HTTP.String()}, []string{"flag", "env", "file", "[::1]:7951"})
	equal(t, c.Join, []string{"e1", "e2"})
	equal(t, c.Tags, values{"a": "file", "b": "env", "c": "x,y=z"})
	equal(t, c.LogLevel.Level().String(), "DEBUG")
	equal(t, Prefixes(c.DNSAllow), []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")})
}

func TestDropInsAddServicesAndTagsAndReplaceTheRest(t *testing.T) {
	dir := folder(t, values{
		"swimd.toml":       "join = ['a']\ntags.x = '1'\ntiming.witnesses = 5\n[[service]]\nname = 'web'\nport = 80\ncheck = { command = 'true && true' }",
		"conf.d/10.toml":   "join = ['b']\nkey_file = '../key'\ntiming = { keep_left = '1m' }\n[[service]]\nname = 'db'\nport = 5432\nweight = 0\n[service.check]\ncommand = ['pg_isready', '-q']",
		"conf.d/20.toml":   "join = ['c']\n[tags]\ny = '2'",
		"conf.d/.#20.toml": "an editor's lock",
		"conf.d/20.toml~":  "an editor's backup",
		"swimd.old.toml":   "not read",
	})
	c := mustLoad(t, dir, nil, nil)
	equal(t, c.Join, []string{"c"})
	equal(t, c.Tags, values{"x": "1", "y": "2"})
	equal(t, c.Timers, Timers{Witnesses: 5, KeepLeft: api.Duration(time.Minute)})
	equal(t, c.KeyFile, Path(filepath.Join(dir, "key")))
	equal(t, c.Registrations(), map[string]api.Registration{
		"web": {Name: "web", Port: 80, Check: &api.Check{Command: api.Command{"/bin/sh", "-c", "true && true"}}},
		"db":  {Name: "db", Port: 5432, Weight: new(0), Check: &api.Check{Command: api.Command{"pg_isready", "-q"}}},
	})
	equal(t, mustLoad(t, filepath.Join(dir, "conf.d"), nil, nil).Tags, values{"y": "2"})
}

func TestEveryTimerCanBeSet(t *testing.T) {
	for field := range reflect.TypeFor[swim.Timing]().Fields() {
		key := strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(field.Name, "_$0"))
		want := swim.WAN()
		timer := reflect.ValueOf(&want).Elem().FieldByIndex(field.Index)
		timer.SetInt(timer.Int() + 1)
		value := fmt.Sprintf("'%v'", timer)
		if field.Type.Kind() == reflect.Int {
			value = fmt.Sprint(timer)
		}
		dir := folder(t, values{"swimd.toml": fmt.Sprintf("profile = 'wan'\n[timing]\n%s = %s", key, value)})
		equal(t, mustLoad(t, dir, nil, nil).Timing(), want)
	}
}

func TestABadFileNamesItsLineAndTheRemedy(t *testing.T) {
	const web = "[[service]]\nname = 'web'\nport = 80\n"
	for text, want := range map[string]string{
		"name = 'a'\njion = ['b']":                         `:2: unknown key "jion"; the nearest known key is "join"`,
		"data-dir = '/x'":                                  `:1: unknown key "data-dir"; the nearest known key is "data_dir"`,
		"probe_period = '1s'":                              `nearest known key is "timing.probe_period"`,
		"\n[[services]]\nname = 'a'":                       `:2: unknown key "services"; the nearest known key is "service"`,
		"timming.witnesses = 1":                            `unknown key "timming"; the nearest known key is "timing"`,
		web + "check = { tcp = ':80', intervall = '1s' }":  `:4: unknown key "service.check.intervall"; the nearest known key is "service.check.interval"`,
		web + "join = ['a']":                               `:4: unknown key "service.join"; the nearest known key is "join", which belongs above`,
		"name = 'a'\njoin = 'b'":                           `:2: join must be a list`,
		"tags = { rack = 7 }":                              `:1: "tags.rack" must be text in quotes`,
		"[[service]]\nport = '80'":                         `:2: service.port must be a whole number`,
		"\n\nname = 'a b'":                                 `:3: name: member name "a b" cannot be used in DNS`,
		"\nhttp = '127.0.0.1:99999'":                       `:2: http: "99999" is not a port`,
		"\nlog_level = 'loud'":                             `:2: log_level: "loud" is not a level`,
		"\ndata_dir = '~/swimd'":                           `:2: data_dir: only a shell expands the "~"`,
		"name =\u00a0'a'":                                  `:1: unexpected character U+00A0`,
		"name = “a”":                                       `:1: unexpected character U+201C`,
		"profile = 'moon'":                                 `:1: profile: "moon" is not a profile`,
		"dns_ttl = 5":                                      `:1: dns_ttl: 5ns is not whole seconds`,
		"http_origins = ['https://a.example/']":            `:1: http_origins: "https://a.example/" is not an origin`,
		"[timing]\nkeep_left = 60":                         `:2: timing.keep_left: 60ns is below the limit`,
		"[timing]\nkeep_left = 'soon'":                     `:2: timing.keep_left: "soon" is not a duration`,
		"[timing]\nsilence_timeout = '1m'":                 `silence_timeout (1m0s) and stall_timeout (15s)`,
		"tls_key = 'k'":                                    `tls_cert and tls_key go together`,
		web + web:                                          `:4: service "web": it is declared twice`,
		web + "[[service]]\nname = 'db'\nport = 99999":     `:4: service "db": port 99999`,
		web + "check = { tcp = ':80', interval = 10 }":     `:1: service "web": a check's interval of 10ns`,
		web + "check = { ttl = '1s', expire_after = '1s'}": `expire_after is for registrations made through the API`,
		"[[service]]\nport = 80":                           `:1: a service needs a name`,
		"name = 'a'\ncluster = prod":                       `swimd.toml:2: `,
		"name = 'a'\nname = 'b'":                           `:2: name: key name is already defined`,
	} {
		_, err := load(folder(t, values{"swimd.toml": text}), nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAMangledFileIsLoadedOrRefusedButNeverCrashes(t *testing.T) {
	pieces := []string{"\n", "\r\n", " ", "=", ".", ",", "[", "]", "{", "}", "'", `"`, "#", "é", "\xff", "1", "0.5", "true", "''", "'1s'", "1979-05-27",
		"name", "tags", "join", "http", "http_allow", "timing", "service", "check", "command", "[[service]]\n", " = "}
	path := filepath.Join(t.TempDir(), "swimd.toml")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), "")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := load(path, nil, nil); err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Fatalf("the error does not name the file: %v", err)
		}
	})
}

func TestABadFlagOrVariableIsNamed(t *testing.T) {
	_, err := load(t.TempDir(), values{"SWIMD_MAX_DATAGRAM": "100"}, nil)
	equal(t, fmt.Sprint(err), "SWIMD_MAX_DATAGRAM: 100 is out of range: use 512 to 65000")
	_, err = load(t.TempDir(), nil, map[string][]string{"tag": {"zone"}})
	equal(t, fmt.Sprint(err), `--tag: "zone" is not a tag: write KEY=VALUE`)
	if _, err = load(filepath.Join(t.TempDir(), "missing.toml"), nil, nil); err == nil {
		t.Error("a missing config file was accepted")
	}
}

func TestEverySpellingOfAnAddress(t *testing.T) {
	for text, want := range (values{":0": ":0", "81": ":81", "10.0.0.1": "10.0.0.1:7950", "LocalHost:1": "127.0.0.1:1", "::": "[::]:7950", "[::1]": "[::1]:7950", "[::1]:2": "[::1]:2"}) {
		equal(t, mustLoad(t, t.TempDir(), nil, map[string][]string{"bind": {text}}).Bind.String(), want)
	}
}

func TestAFileSavedOnWindowsReadsTheSame(t *testing.T) {
	const text = "\ufeffname = 'a' \r\ntags = { city = 'Zürich' }\r\n\r\n"
	var utf16 []byte
	for _, r := range text {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for _, saved := range []string{text, string(utf16)} {
		equal(t, mustLoad(t, folder(t, values{"swimd.toml": saved}), nil, nil).Tags, values{"city": "Zürich"})
	}
}

func TestAScriptSavedOnWindowsHasNoCarriageReturns(t *testing.T) {
	const text = "[[service]]\nname = 'db'\nport = 1\ncheck.command = '''\ncd /\nexit 0'''\n"
	services := func(text string) []Service {
		return mustLoad(t, folder(t, values{"swimd.toml": text}), nil, nil).Services
	}
	equal(t, services(strings.ReplaceAll(text, "\n", "\r\n")), services(text))
}

func TestAnIPv4NetworkMayBeSpeltAsIPv6(t *testing.T) {
	allowed := func(list string) []Network {
		return mustLoad(t, t.TempDir(), values{"SWIMD_DNS_ALLOW": list}, nil).DNSAllow
	}
	equal(t, allowed("::FFFF:10.0.0.1,::ffff:10.1.2.3/112"), allowed("10.0.0.1,10.1.0.0/16"))
}

func TestOffMayBeInUpperCase(t *testing.T) {
	equal(t, mustLoad(t, t.TempDir(), values{"SWIMD_DNS": "OFF"}, nil).DNS.Off, true)
}

func TestAProfileMayBeInUpperCase(t *testing.T) {
	equal(t, mustLoad(t, t.TempDir(), values{"SWIMD_PROFILE": "WAN"}, nil).Timing(), swim.WAN())
}

func TestAReloadKnowsWhatItCannotApply(t *testing.T) {
	before := mustLoad(t, t.TempDir(), nil, nil)
	after := mustLoad(t, folder(t, values{"swimd.toml": "dns = 'off'\njoin = ['a']\ntags.a = 'b'\ntiming.witnesses = 2"}), nil, nil)
	equal(t, before.NeedRestart(after), []string{"dns", "timing"})
}

func TestTheKeyFile(t *testing.T) {
	first, second := NewKey(), NewKey()
	keys := func(c *Config) (lines []string, made bool, err error) {
		ring, made, err := c.Keyring()
		if err != nil {
			return nil, false, err
		}
		for _, key := range ring.GetKeys() {
			lines = append(lines, base64.StdEncoding.EncodeToString(key))
		}
		return lines, made, nil
	}
	holding := func(text string) *Config { return &Config{KeyFile: Path(folder(t, values{"key": text})).join("key")} }

	t.Run("is made once, for its owner alone", func(t *testing.T) {
		c := &Config{KeyFile: Path(t.TempDir()).join("key")}
		fresh, made, _ := keys(c)
		again, remade, _ := keys(c)
		if info, err := os.Stat(string(c.KeyFile)); err != nil || info.Mode() != 0o600 || !made || remade || !slices.Equal(fresh, again) {
			t.Errorf("made %v, then %v; %v, %v", made, remade, info, err)
		}
	})
	t.Run("is never made for a member with seeds", func(t *testing.T) {
		if _, _, err := keys(&Config{KeyFile: Path(t.TempDir()).join("key"), Join: []string{"a"}}); err == nil || !strings.Contains(err.Error(), "copy the key file") {
			t.Error(err)
		}
	})
	t.Run("is read as people save it, the first key first", func(t *testing.T) {
		got, _, err := keys(holding("\ufeff# prod\r\n\r\n " + first + " \r\n" + strings.TrimRight(second, "=")))
		equal(t, err, nil)
		equal(t, got, []string{first, second})
	})
	t.Run("is never quoted in an error", func(t *testing.T) {
		for text, want := range (values{"\n": "holds no key", first + "\n!" + second: ":2: not a base64 key", second[:40]: "this one has 30"}) {
			if _, _, err := keys(holding(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), second[:8]) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}
