package cli

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestFlagsMayStandAnywhere(t *testing.T) {
	for line, want := range map[string]string{
		"members a --json":                   "members --json -- a",
		"services web --tag v2 --all":        "services --tag v2 --all -- web",
		"services --tag=v2 web":              "services --tag=v2 -- web",
		"--socket s members --json a":        "members --socket s --json -- a",
		"drain --reason --json":              "drain --reason --json --",
		"drain -- --json":                    "drain -- --json",
		"keys --socket s use f --force":      "keys use --socket s --force -- f",
		"watch --list tee --list":            "watch --list -- tee --list",
		"members help":                       "members -- help",
		"help members":                       "members --help --",
		"members a -h":                       "members -h --",
		"members a --tag":                    "members --tag",
		"run --port 1 server --port 2 -h":    "run --port 1 -- server --port 2 -h",
		"run --port 1 -- server -- --port 2": "run --port 1 -- server -- --port 2",
	} {
		if got := strings.Join(flagsFirst(newApp(), strings.Fields("swimd "+line))[1:], " "); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}

func TestMisuseIsOneLineAndStatus2(t *testing.T) {
	t.Parallel()
	sh := shell{t, []string{"SWIMD_SOCKET=" + filepath.Join(t.TempDir(), "none")}}
	for line, text := range map[string]string{
		"membrs":                         `"members"`,
		"--verbose":                      "--verbose",
		"members --stat x":               "swimd members --help",
		"members a b":                    `"b"`,
		"members a --status alive":       "--status",
		"leave help":                     `"help"`,
		"forget":                         "NAME",
		"register web":                   "--port",
		"register web --port eighty":     "eighty",
		"register web --port 1 --meta x": "KEY=VALUE",
		"tags zone":                      "KEY=VALUE",
		"tags a=1 --delete a":            "both",
		"drain --undo why":               "--undo",
		"run --port 1 -- true":           "--service",
		"run --service web --port 1":     "COMMAND",
	} {
		sh.fails(line, exitMisused, text)
	}
	for _, line := range []string{"members", "events", "leave", "register web --port 1 --hold"} {
		sh.fails(line, exitFailed, "swimd agent")
	}
	sh.ok("", "demo")
	sh.ok("help run", "--service")
	sh.ok("version", "swimd ")
}
