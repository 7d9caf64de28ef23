//go:build linux

package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/swimd/swimd/httpapi/client"
)

// Agent is a `swimd agent` on a host.
type Agent struct {
	*Process
	// API calls it through its Unix socket.
	API *client.Client
	dir string
}

// StartAgent runs the binary as an agent with these flags, and returns once it
// answers. Its data and its log go in dir, which an earlier run may have used.
func (h *Host) StartAgent(ctx context.Context, binary, dir string, flags ...string) (*Agent, error) {
	a := &Agent{API: client.Unix(filepath.Join(dir, "api.sock")), dir: dir}
	// An empty file keeps out the machine's own configuration.
	config := filepath.Join(dir, "swimd.toml")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(config, nil, 0o600); err != nil {
		return nil, err
	}
	log, err := os.Create(a.logPath())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(binary, append([]string{"agent", "--data-dir", dir, "--config", config}, flags...)...)
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, []string{}
	if a.Process, err = h.Start(cmd); err != nil {
		return nil, err
	}
	return a, a.awaitSocket(ctx)
}

func (a *Agent) awaitSocket(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		_, err := a.API.Self(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-a.Exited():
			return fmt.Errorf("the agent exited as it started; its log:\n%s", a.Log())
		case <-ctx.Done():
			return fmt.Errorf("the agent did not answer: %w; its log:\n%s", err, a.Log())
		}
	}
}

// Log returns what this run of the agent has written.
func (a *Agent) Log() string {
	text, err := os.ReadFile(a.logPath())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (a *Agent) logPath() string { return filepath.Join(a.dir, "log") }
