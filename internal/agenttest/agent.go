package agenttest

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/testport"
)

// Agent is one member, over all its runs. Its fields may be changed between runs.
type Agent struct {
	// Process is the latest run.
	*Process
	// Client calls the API over the Unix socket.
	Client *client.Client

	Name, DataDir, KeyFile, ConfigFile string
	// Addr, HTTP and DNS are host:port. Start fills them in, and the ports stay the agent's between runs.
	Addr, HTTP, DNS string
	// Args are further flags, and Env further variables.
	Args, Env []string
	// Under is a program, with its arguments, that becomes the agent, such as prlimit.
	Under []string

	t        testing.TB
	reserved struct{ gossip, http, dns string }
}

// New prepares an agent that founds a cluster. Nothing runs until Start or Launch.
func New(t testing.TB, name string, args ...string) *Agent {
	t.Helper()
	dir := t.TempDir()
	a := &Agent{Name: name, DataDir: filepath.Join(dir, "data"), ConfigFile: filepath.Join(dir, "swimd.toml"), Args: args, t: t}
	a.KeyFile = filepath.Join(a.DataDir, "keyring")
	a.reserved.gossip, a.reserved.http, a.reserved.dns = reservePort(t), reservePort(t), reservePort(t)
	return a.Configure("")
}

func reservePort(t testing.TB) string {
	t.Helper()
	addr, claim, err := testport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { claim.Close() })
	return addr
}

// Cluster starts agents with these names, and waits until each sees all of them alive.
func Cluster(t testing.TB, names ...string) []*Agent {
	t.Helper()
	agents := []*Agent{New(t, names[0]).Start()}
	for _, name := range names[1:] {
		agents = append(agents, New(t, name).Joining(agents[0]).Start())
	}
	for _, a := range agents {
		for _, name := range names {
			a.WaitMember(name, "alive")
		}
	}
	return agents
}

// Joining gives the agent a started one as its seed, and that one's key.
func (a *Agent) Joining(seed *Agent) *Agent {
	a.KeyFile, a.Args = seed.KeyFile, append(a.Args, "--join", seed.Addr)
	return a
}

// Configure replaces the text of the config file.
func (a *Agent) Configure(toml string) *Agent {
	a.t.Helper()
	if err := os.WriteFile(a.ConfigFile, []byte(toml), 0o600); err != nil {
		a.t.Fatal(err)
	}
	return a
}

// Socket returns the path of the API's Unix socket.
func (a *Agent) Socket() string { return filepath.Join(a.DataDir, config.SocketName) }

// Launch starts a run and does not wait for it: it may be meant to fail.
func (a *Agent) Launch() *Agent {
	a.t.Helper()
	cmd := Command(a.t, append([]string{
		"agent", "--name", a.Name, "--data-dir", a.DataDir, "--key-file", a.KeyFile, "--config", a.ConfigFile,
		"--bind", cmp.Or(a.Addr, a.reserved.gossip), "--http", cmp.Or(a.HTTP, a.reserved.http), "--dns", cmp.Or(a.DNS, a.reserved.dns),
	}, a.Args...)...)
	env := slices.Concat(cmd.Env, a.Env)
	if len(a.Under) > 0 {
		cmd = exec.Command(a.Under[0], slices.Concat(a.Under[1:], cmd.Args)...)
	}
	cmd.Env = env
	a.Process, a.Client = Spawn(a.t, cmd), client.Unix(a.Socket())
	a.t.Cleanup(a.Client.Close)
	return a
}

// Start starts a run, the first or a later one, and waits until it answers. It may not have joined yet.
func (a *Agent) Start() *Agent {
	a.t.Helper()
	a.Launch()
	Eventually(a.t, func() error {
		select {
		case <-a.exited:
			a.t.Fatalf("%s exited with status %d", a.Name, a.Wait())
		default:
		}
		self, err := a.Client.Self(a.t.Context())
		if err == nil {
			a.Addr, a.HTTP, a.DNS = self.Addr, strings.TrimPrefix(self.HTTP, "https://"), self.DNS
		}
		return err
	})
	return a
}

// Self returns the agent's status.
func (a *Agent) Self() api.Self {
	a.t.Helper()
	self, err := a.Client.Self(a.t.Context())
	if err != nil {
		a.t.Fatal(err)
	}
	return self
}

// Register registers an instance through the API.
func (a *Agent) Register(id string, r api.Registration) {
	a.t.Helper()
	if _, err := a.Client.Register(a.t.Context(), id, r); err != nil {
		a.t.Fatal(err)
	}
}

// WaitMember waits until this agent lists a member with this status.
func (a *Agent) WaitMember(name string, status api.Status) {
	a.t.Helper()
	Eventually(a.t, func() error {
		member, err := a.Client.Member(a.t.Context(), name)
		if err == nil && member.Status != status {
			return fmt.Errorf("%s lists %s as %s, not %s", a.Name, name, member.Status, status)
		}
		return err
	})
}

// WaitHealthy waits until this agent knows exactly this many healthy instances of a service.
func (a *Agent) WaitHealthy(service string, count int) {
	a.t.Helper()
	Eventually(a.t, func() error {
		instances, err := a.Client.Instances(a.t.Context(), service, client.InstanceFilter{})
		if err == nil && len(instances) != count {
			return fmt.Errorf("%s knows %d healthy instances of %s, not %d", a.Name, len(instances), service, count)
		}
		return err
	})
}

// Resolver returns Go's own resolver, pointed at this agent.
func (a *Agent) Resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, a.DNS)
	}}
}
