package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/fuzztest"
)

// FuzzSettings loads any file, with any text for one flag. A refusal names its
// source, and a size or an address that is taken reads the same once printed.
func FuzzSettings(f *testing.F) {
	const file = `name = "Web-1"
bind = "[::1]:7950"
advertise = "10.0.0.0/8"
join = ["a.example:7950", "fd00::1"]
event_retention_size = "256MiB"
tags = { zone = "a" }
[timing]
probe_period = "1s"
[[service]]
name = "web"
port = 80
check = { http = "/health", interval = "5s" }
[[bridge]]
name = "legacy"
kind = "serf"
join = ["10.0.0.1"]
[[bridge.service]]
name_tag = "role"
port = 80
`
	settings := Settings()
	for i := range settings {
		f.Add([]byte(file), uint8(i), []string{"2 gb", "[fe80::1%eth0]:53", "10.0.0.0/8", "a=b", "90s"}[i%5])
	}
	f.Add([]byte("\uFEFFnmae = “a”\r\n"), uint8(0), "")
	path := filepath.Join(f.TempDir(), "swimd.toml")
	f.Fuzz(func(t *testing.T, text []byte, which uint8, value string) {
		fuzztest.BoundAllocation(t, 8<<20+10_000*(len(text)+len(value)))
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		c := defaults()
		c.Tags = map[string]string{}
		if err := c.readFile(path); err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Fatalf("the file is not named: %v", err)
			}
			return
		}
		s := settings[int(which)%len(settings)]
		err := c.override(s, Sources{Flags: map[string][]string{s.Flag: {value}}, Getenv: func(string) string { return "" }})
		if err != nil && !strings.HasPrefix(err.Error(), "--"+s.Flag) {
			t.Fatalf("the flag is not named: %v", err)
		}

		var size, sizeAgain Size
		if size.UnmarshalText([]byte(value)) == nil && (sizeAgain.UnmarshalText([]byte(size.String())) != nil || sizeAgain != size || size < 0) {
			t.Fatalf("%q is %v, which reads as %v", value, size, sizeAgain)
		}
		var addr, addrAgain Listen
		if addr.UnmarshalText([]byte(value)) == nil && (addrAgain.UnmarshalText([]byte(addr.String())) != nil || addrAgain.Addr != addr.Addr) {
			t.Fatalf("%q is %v, which reads as %v", value, addr, addrAgain)
		}
	})
}
