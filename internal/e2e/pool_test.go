//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/transport"
)

var addressesTaken atomic.Uint32

// freeAddress is for programs that cannot pick their own port. Each gets a
// loopback address of its own, where nothing else takes the port meanwhile.
func freeAddress(t *testing.T) string {
	t.Helper()
	n := addressesTaken.Add(1)
	udp, tcp, err := transport.ListenBoth(netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 46, byte(n >> 7), byte(n&127) + 1}), 0))
	if err != nil {
		t.Fatal(err)
	}
	defer udp.Close()
	defer tcp.Close()
	return tcp.Addr().String()
}

func writeText(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// serfAgent is Debian's serf program.
type serfAgent struct {
	*agenttest.Process
	t         *testing.T
	addr, rpc string
}

func startSerf(t *testing.T, name, key string, args ...string) *serfAgent {
	t.Helper()
	s := &serfAgent{t: t, addr: freeAddress(t), rpc: freeAddress(t)}
	keyring := writeText(t, filepath.Join(t.TempDir(), "keyring"), fmt.Sprintf("[%q]", key))
	s.Process = agenttest.Spawn(t, exec.Command("serf", append([]string{
		"agent", "-node", name, "-bind", s.addr, "-rpc-addr", s.rpc, "-keyring-file", keyring, "-log-level", "warn",
	}, args...)...))
	s.WaitOutput("Log data will now stream")
	return s
}

// run runs one of serf's commands against the agent. It must succeed.
func (s *serfAgent) run(command string, args ...string) string {
	s.t.Helper()
	out, err := exec.Command("serf", append([]string{command, "-rpc-addr", s.rpc}, args...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("serf %s %q: %v\n%s", command, args, err, out)
	}
	return string(out)
}

// waitBridge waits until Serf lists an agent's bridge with this status.
func (s *serfAgent) waitBridge(a *agenttest.Agent, status string) {
	s.t.Helper()
	type member struct{ Name, Status string }
	agenttest.Eventually(s.t, func() error {
		var list struct{ Members []member }
		err := json.Unmarshal([]byte(s.run("members", "-format", "json")), &list)
		if err == nil && !slices.Contains(list.Members, member{a.Name + "-swimd-bridge", status}) {
			return fmt.Errorf("serf lists %v, and not the bridge of %s as %s", list.Members, a.Name, status)
		}
		return err
	})
}

// bridgeTo returns the config of a bridge called legacy that serves role=web on port 8080.
func bridgeTo(t *testing.T, kind, seed, keyFile, more string) string {
	t.Helper()
	return fmt.Sprintf(`
[[bridge]]
name = "legacy"
kind = %q
bind = %q
join = [%q]
key_file = %q
%s
[[bridge.service]]
match = { role = "web" }
name = "web"
port = 8080
port_tag = "port"
`, kind, freeAddress(t), seed, keyFile, more)
}

func keyFile(t *testing.T, keys ...string) string {
	t.Helper()
	return writeText(t, filepath.Join(t.TempDir(), "pool.key"), strings.Join(keys, "\n"))
}

// waitListed waits until an agent lists exactly these members, each as name/status/source.
func waitListed(t *testing.T, a *agenttest.Agent, want ...string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		members, err := a.Client.Members(t.Context(), client.MemberFilter{})
		if err != nil {
			return err
		}
		var got []string
		for _, m := range members {
			got = append(got, strings.TrimSuffix(fmt.Sprint(m.Name, "/", m.Status, "/", m.Source), "/"))
		}
		return sameSet(got, want)
	})
}

// waitVia waits until an agent has a member's report from exactly these bridging agents.
func waitVia(t *testing.T, a *agenttest.Agent, name string, via ...string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		m, err := a.Client.Member(t.Context(), name)
		if err != nil {
			return err
		}
		return sameSet(m.Via, via)
	})
}

func waitItem(feed *agenttest.Recording, kind api.ItemType, name string) api.Item {
	return feed.WaitFor(fmt.Sprint(kind, " of ", name), func(item api.Item) bool {
		return item.Type == kind && (item.Member != nil && item.Member.Name == name || item.Instance != nil && item.Instance.Member == name)
	})
}

func digShort(t *testing.T, a *agenttest.Agent, kind, name string) string {
	t.Helper()
	host, port, _ := net.SplitHostPort(a.DNS)
	out, err := exec.Command("dig", "@"+host, "-p", port, "+short", kind, name+".swim.internal").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}
