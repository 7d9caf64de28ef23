package demo

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/display"
	"github.com/swimd/swimd/internal/transport"
	"github.com/swimd/swimd/internal/wait"
)

// patience bounds every wait for an agent. It is only ever used up when something is wrong.
const patience = 30 * time.Second

// cluster is the demo's members. The first is the seed, and the one that is asked.
type cluster struct {
	program string
	dir     string
	members []*member
}

func newCluster() (*cluster, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program, to start agents with: %w", err)
	}
	dir, err := os.MkdirTemp("", "swimd-demo-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the demo: %w: set TMPDIR to one that you can write", err)
	}
	c := &cluster{program: program, dir: dir}
	add := func(name, zone string, services ...string) {
		m := &member{name: name, zone: zone, services: services, dir: filepath.Join(dir, name)}
		m.api = client.Unix(filepath.Join(m.dir, config.SocketName))
		c.members = append(c.members, m)
	}
	add("alpha", "a")
	add("bravo", "a", "web")
	add("charlie", "a", "api")
	add("delta", "b", "web", "api")
	add("echo", "b", "web")
	return c, nil
}

func (c *cluster) first() *member { return c.members[0] }

func (c *cluster) keyFile() string { return filepath.Join(c.dir, "keyring") }

// start returns once the first member knows every instance to be healthy.
func (c *cluster) start(ctx context.Context, httpPort, dnsPort int) error {
	if err := os.WriteFile(c.keyFile(), []byte(config.NewKey()+"\n"), 0o600); err != nil {
		return err
	}
	if err := c.first().start(ctx, c.program, "--key-file", c.keyFile(), "--http", ifFree(httpPort), "--dns", ifFree(dnsPort)); err != nil {
		return err
	}
	var joining errgroup.Group
	for _, m := range c.members[1:] {
		joining.Go(func() error { return c.join(ctx, m) })
	}
	return joining.Wait()
}

// join starts a member, and returns once the first one answers with its instances.
func (c *cluster) join(ctx context.Context, m *member) error {
	if err := m.start(ctx, c.program, "--key-file", c.keyFile(), "--http", anyPort, "--dns", anyPort, "--join", c.first().self.Addr); err != nil {
		return err
	}
	return c.awaitServed(ctx, m)
}

func (c *cluster) awaitServed(ctx context.Context, m *member) error {
	return await(ctx, m.name+"'s services to be known", func(ctx context.Context) bool {
		for _, s := range m.samples {
			instances, _ := c.first().api.Instances(ctx, s.service, client.InstanceFilter{})
			if !slices.ContainsFunc(instances, func(in api.Instance) bool { return in.Port == s.port }) {
				return false
			}
		}
		return true
	})
}

// roster lists the members as the first one sees them, with what the demo knows of their processes.
func (c *cluster) roster(ctx context.Context) string {
	t := display.Table{{"", "MEMBER", "STATUS", "PID", "SERVICES"}}
	for _, m := range c.members {
		status, pid := "unknown", "-"
		if seen, err := c.first().api.Member(ctx, m.name); err == nil {
			status = string(seen.Status)
		}
		var services []string
		if m.running() {
			pid = strconv.Itoa(m.self.PID)
			for _, s := range m.samples {
				services = append(services, fmt.Sprintf("%s http://127.0.0.1:%d", s.service, s.port))
			}
		}
		t.Add("", m.name, status, pid, strings.Join(services, "  "))
	}
	return t.String()
}

// programName is a way to run this program from another terminal.
func (c *cluster) programName() string {
	if _, err := exec.LookPath("swimd"); err == nil {
		return "swimd"
	}
	if strings.Contains(c.program, "go-build") {
		return "go run ."
	}
	return os.Args[0]
}

func (c *cluster) remove() error {
	for _, m := range c.members {
		m.kill()
	}
	return os.RemoveAll(c.dir)
}

const anyPort = "127.0.0.1:0"

// ifFree returns the loopback address with this port, or with any port if this one is taken.
func ifFree(port int) string {
	addr, err := netip.ParseAddrPort(fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return anyPort
	}
	udp, tcp, err := transport.ListenBoth(addr)
	if err != nil {
		return anyPort
	}
	udp.Close()
	tcp.Close()
	return addr.String()
}

func await(ctx context.Context, what string, done func(context.Context) bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("waited %v in vain for %s", patience, what))
	defer cancel()
	return wait.Until(ctx, func() bool { return done(ctx) })
}
