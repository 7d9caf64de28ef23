package demo

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/tether"
)

// member stands for one machine: an agent process, and the sample services beside it.
type member struct {
	name, zone string
	services   []string
	dir        string
	api        *client.Client

	// These belong to the latest run.
	process *os.Process
	exited  chan struct{}
	paused  bool
	self    api.Self
	samples []*sample
}

// start returns once the agent answers.
func (m *member) start(ctx context.Context, program string, flags ...string) error {
	configFile, logFile := m.dir+".toml", m.dir+".log"
	if err := m.startSamples(configFile); err != nil {
		return err
	}
	log, err := os.Create(logFile)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(program, append([]string{
		"agent", "--name", m.name, "--tag", "zone=" + m.zone, "--bind", anyPort, "--data-dir", m.dir, "--config", configFile,
	}, flags...)...)
	cmd.Env = []string{}                                  // no SWIMD_ or systemd variable meant for a real agent
	cmd.Stderr, cmd.SysProcAttr = log, tether.GroupAttr() // Ctrl-C is for the demo, which then stops the agents
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start the agent %s: %w", m.name, err)
	}
	exited := make(chan struct{})
	m.process, m.exited, m.paused = cmd.Process, exited, false
	go func() {
		_ = cmd.Wait() // being killed is what it is there for
		close(exited)
	}()

	err = await(ctx, m.name+" to start", func(ctx context.Context) bool {
		m.self, _ = m.api.Self(ctx)
		return m.self.Ready || !m.running()
	})
	if err == nil && !m.running() {
		said, _ := os.ReadFile(logFile)
		return fmt.Errorf("the agent %s did not start: %s", m.name, strings.TrimSpace(string(said)))
	}
	return err
}

// startSamples starts the member's services, and lists them in its agent's config file.
func (m *member) startSamples(configFile string) error {
	m.stopSamples()
	var config strings.Builder
	for _, service := range m.services {
		s, err := startSample(service, m.name)
		if err != nil {
			return err
		}
		m.samples = append(m.samples, s)
		fmt.Fprintf(&config, "[[service]]\nname = %q\nport = %d\ncheck = { http = \"/\" }\n\n", service, s.port)
	}
	return os.WriteFile(configFile, []byte(config.String()), 0o600)
}

func (m *member) stopSamples() {
	for _, s := range m.samples {
		s.server.Close()
	}
	m.samples = nil
}

func (m *member) running() bool { return m.process != nil && !chans.Closed(m.exited) }

// kill ends the agent with no goodbye, and its services with it.
func (m *member) kill() {
	if m.running() {
		_ = m.process.Kill() // it fails only if the process has just ended
		<-m.exited
	}
	m.stopSamples()
}
