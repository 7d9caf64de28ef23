package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/agenttest"
)

// shell runs the real program, with these variables set.
type shell struct {
	t   *testing.T
	env []string
}

func at(t *testing.T, a *agenttest.Agent) shell {
	return shell{t, []string{"SWIMD_SOCKET=" + a.Socket()}}
}

func (s shell) run(args ...string) (stdout, stderr string, status int) {
	s.t.Helper()
	var out, errs strings.Builder
	cmd := agenttest.Command(s.t, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, s.env...), &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// ok runs a command that must succeed in silence on standard error, and print each text.
func (s shell) ok(line string, texts ...string) string {
	s.t.Helper()
	stdout, stderr, status := s.run(strings.Fields(line)...)
	if status != 0 || stderr != "" {
		s.t.Fatalf("swimd %s: status %d: %s", line, status, stderr)
	}
	for _, text := range texts {
		if !strings.Contains(stdout, text) {
			s.t.Errorf("swimd %s did not print %q:\n%s", line, text, stdout)
		}
	}
	return stdout
}

// fails runs a command that must print only one line, on standard error, with this text in it.
func (s shell) fails(line string, want int, text string) {
	s.t.Helper()
	stdout, stderr, status := s.run(strings.Fields(line)...)
	if status != want || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, text) {
		s.t.Errorf("swimd %s: status %d, output %q, error %q; want status %d and %q", line, status, stdout, stderr, want, text)
	}
}

func (s shell) spawn(args ...string) *agenttest.Process {
	cmd := agenttest.Command(s.t, args...)
	cmd.Env = append(cmd.Env, s.env...)
	return agenttest.Spawn(s.t, cmd)
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return v
}
