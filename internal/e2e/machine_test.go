//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/e2e/container"
	"github.com/swimd/swimd/internal/testbed"
)

// machine is a container with a real systemd, in the place of one of a testbed's hosts.
type machine struct {
	*container.Container
	host *testbed.Host
	t    *testing.T
}

func bootMachine(t *testing.T, host *testbed.Host) machine {
	c, err := container.Boot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	m := machine{c, host, t}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Run("journalctl -n 40 --no-pager -u 'swimd*'"))
		}
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := host.Do(exec.Command("ip", "link", "set", "eth0", "netns", strconv.Itoa(c.PID())).Run); err != nil {
		t.Fatal(err)
	}
	return m
}

// plugIn gives the machine its address.
func (m machine) plugIn() {
	m.run(fmt.Sprintf("ip address add %s/24 dev eth0; ip link set eth0 up", m.host.Addr))
}

func (m machine) copyIn(from, to string) {
	m.t.Helper()
	data, err := os.ReadFile(from)
	if err != nil {
		m.t.Fatal(err)
	}
	m.write(to, string(data))
}

func (m machine) write(path, text string) {
	m.t.Helper()
	m.run("mkdir -p " + filepath.Dir(path))
	if err := os.WriteFile(m.Path(path), []byte(text), 0o644); err != nil {
		m.t.Fatal(err)
	}
}

// Run gives scripts `fails COMMAND`, since a shell does not stop when a command after "!" succeeds.
func (m machine) Run(script string) (string, error) {
	return m.Container.Run(`fails() { if "$@"; then echo "$* succeeded"; exit 1; fi; }; ` + script)
}

func (m machine) run(script string) string {
	m.t.Helper()
	out, err := m.Run(script)
	if err != nil {
		m.t.Fatal(err)
	}
	return out
}

func (m machine) match(script, pattern string) error {
	out, err := m.Run(script)
	if err == nil && !regexp.MustCompile(pattern).MatchString(out) {
		return fmt.Errorf("`%s` prints %q, not %q", script, out, pattern)
	}
	return err
}

// want runs a script whose output must match.
func (m machine) want(script, pattern string) {
	m.t.Helper()
	if err := m.match(script, pattern); err != nil {
		m.t.Fatal(err)
	}
}

// wait runs a script until its output matches.
func (m machine) wait(script, pattern string) {
	m.t.Helper()
	agenttest.Eventually(m.t, func() error { return m.match(script, pattern) })
}
