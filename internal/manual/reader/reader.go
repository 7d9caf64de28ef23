// Package reader types the manual's commands into a shell, beside real agents.
// It changes only addresses and paths, to those of the test. Only tests import it.
package reader

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/manual"
)

var (
	// notTyped are the commands that build, test or change the host. The test under
	// systemd types those that install and run the unit; other tests do the like of the rest.
	notTyped   = regexp.MustCompile(`^(go|sudo|packaging/\S+|apt|install|tar|cp|echo|systemctl|systemd-sysusers|journalctl|getent|serf|swimd COMMAND)( |$)`)
	needsTools = regexp.MustCompile(`^(curl|dig) |nginx-upstream`)
	endless    = regexp.MustCompile(`^swimd (agent|events|watch|consume|kv watch)\b|^curl.* -N `)
	complaint  = regexp.MustCompile(`(?m)^(swimd|curl): `)
)

// files are what the examples take for granted. The programs stand for the user's own.
var files = map[string]string{
	"on-change":      "#!/bin/sh\ncat",
	"charge":         "#!/bin/sh\necho charged",
	"write-upstream": "#!/bin/sh\ncat",
	"python3":        "#!/bin/sh\n",
	"nginx":          "#!/bin/sh\necho reloaded",
	"tail":           "#!/bin/sh\necho a line",
	"app.toml":       "a = 1",
	".curlrc":        "fail\nsilent\nshow-error\n",
}

// TypeAll runs every page's commands: with tools those that need curl, dig or jq, and without it the rest.
func TypeAll(t *testing.T, tools bool) {
	for _, page := range manual.Pages(t) {
		commands := slices.DeleteFunc(page.Commands(), func(c manual.Command) bool {
			return notTyped.MatchString(c.Line) || needsTools.MatchString(c.Line) != tools
		})
		if len(commands) == 0 {
			continue
		}
		t.Run(page.Path, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			for _, command := range commands {
				t.Run(command.Line, func(t *testing.T) { d.enter(t, command) })
			}
		})
	}
}

// desk is a home folder on one of two members, which serves web.
type desk struct {
	agent    *agenttest.Agent
	home     string
	localise *strings.Replacer
}

func newDesk(t *testing.T) desk {
	home := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(web.Close)
	port := web.Listener.Addr().(*net.TCPAddr).Port
	a := agenttest.Cluster(t, "web-1", "echo")[0]
	a.Register("web", api.Registration{Port: port})
	if _, err := a.Client.PutValue(t.Context(), "config:theme", []byte("dark"), client.Condition{}); err != nil {
		t.Fatal(err)
	}
	_, dnsPort, _ := net.SplitHostPort(a.DNS)
	return desk{a, home, strings.NewReplacer(
		"127.0.0.1:7951", a.HTTP, "-p 7953", "-p "+dnsPort, "/run/swimd/api.sock", a.Socket(), "8080", strconv.Itoa(port),
		"seed-1.example.net", a.Addr, "./keyring", a.KeyFile,
		"/usr/share/doc/swimd", filepath.Join(manual.Root(), "docs"), "/etc/nginx/conf.d", home,
		"seconds=10", "seconds=1",
	)}
}

// enter fails if a command does, or is silent where the page shows output.
func (d desk) enter(t *testing.T, command manual.Command) {
	line := d.localise.Replace(strings.TrimSuffix(command.Line, " &"))
	var p *agenttest.Process
	if endless.MatchString(line) {
		p = d.start(t, "exec "+line)
		d.awaitOutput(t, p, firstOutput(line))
	} else if p = d.start(t, line); p.Wait() != 0 {
		t.Errorf("it exited with status %d", p.Wait())
	}
	if output := p.Output(); complaint.MatchString(output) || command.Output != "" && output == "" {
		t.Errorf("it printed %q", output)
	}
}

func (d desk) start(t *testing.T, line string) *agenttest.Process {
	shell := exec.Command("sh", "-ec", line)
	path := strings.Join([]string{d.home, filepath.Dir(agenttest.Binary(t)), os.Getenv("PATH")}, ":")
	shell.Dir, shell.Env = d.home, slices.Concat(agenttest.Command(t).Env, []string{"PATH=" + path, "HOME=" + d.home})
	if strings.Contains(line, "swimd agent") {
		shell.Env = append(shell.Env, "SWIMD_NAME=new", "SWIMD_BIND=127.0.0.1:0", "SWIMD_HTTP=0", "SWIMD_DNS=0")
	} else {
		shell.Env = append(shell.Env, "SWIMD_SOCKET="+d.agent.Socket())
	}
	return agenttest.Spawn(t, shell)
}

// firstOutput is what shows that an endless command works. A stream's opening lines do not: it must bring an item.
func firstOutput(line string) string {
	if strings.HasPrefix(line, "curl") {
		return "data: {"
	}
	return "\n"
}

// awaitOutput publishes meanwhile, so that a follower of events has something to print.
func (d desk) awaitOutput(t *testing.T, p *agenttest.Process, want string) {
	agenttest.Eventually(t, func() error {
		if strings.Contains(p.Output(), want) {
			return nil
		}
		for _, topic := range []string{"deploy", "deploy.started"} {
			if _, err := d.agent.Client.Publish(t.Context(), topic, nil, client.PublishOptions{}); err != nil {
				return err
			}
		}
		return fmt.Errorf("it has printed only %q", p.Output())
	})
}
