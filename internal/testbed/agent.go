//go:build linux

package testbed

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/swimd/swimd/httpapi/client"
)

// AgentSpec says how to run a `swimd agent`. All else is at its default.
type AgentSpec struct {
	// Command is the binary, after any program such as taskset that it runs under.
	Command []string
	Name    string
	// Dir takes its data, its config file and its log. An earlier run may have used it.
	Dir string
	// Seed is the host to join through, or nil.
	Seed  *Host
	Flags []string
}

// Agent is a running swimd, with a client of its Unix socket.
type Agent struct {
	AgentSpec
	*client.Client
	Host    *Host
	Process *Process
}

// Key is the cluster key of all agents, in base64. It guards nothing, since a testbed has no route in.
const Key = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

// StartAgent runs an agent on the host, and returns once it answers.
func (h *Host) StartAgent(ctx context.Context, spec AgentSpec) (*Agent, error) {
	a := &Agent{AgentSpec: spec, Host: h}
	a.Client = client.Unix(a.Socket())
	if err := cmp.Or(
		os.MkdirAll(a.Dir, 0o700),
		os.WriteFile(filepath.Join(a.Dir, "keyring"), []byte(Key), 0o600),
		os.WriteFile(a.ConfigFile(), nil, 0o600), // keeps out the machine's own
	); err != nil {
		return nil, err
	}
	log, err := os.Create(a.logFile())
	if err != nil {
		return nil, err
	}
	defer log.Close()

	args := slices.Concat(a.Command[1:], []string{"agent", "--name", a.Name, "--bind", h.Addr.String(), "--data-dir", a.Dir, "--config", a.ConfigFile()}, a.Flags)
	if a.Seed != nil {
		args = append(args, "--join", a.Seed.Addr.String())
	}
	cmd := exec.Command(a.Command[0], args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, []string{}
	if a.Process, err = h.Start(cmd); err != nil {
		return nil, err
	}
	return a, a.awaitSocket(ctx)
}

// Socket is the path of the agent's API.
func (a *Agent) Socket() string { return filepath.Join(a.Dir, "api.sock") }

// ConfigFile is the path of its configuration, which is empty at the start.
func (a *Agent) ConfigFile() string { return filepath.Join(a.Dir, "swimd.toml") }

func (a *Agent) awaitSocket(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		_, err := a.Self(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-a.Process.Exited():
			return fmt.Errorf("the agent exited as it started; its log:\n%s", a.Log())
		case <-ctx.Done():
			return fmt.Errorf("the agent did not answer: %w; its log:\n%s", err, a.Log())
		}
	}
}

// Log returns what this run of the agent has written.
func (a *Agent) Log() string {
	text, err := os.ReadFile(a.logFile())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (a *Agent) logFile() string { return filepath.Join(a.Dir, "log") }
