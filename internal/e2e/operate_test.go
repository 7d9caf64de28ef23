//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed"
)

func TestDoctorNamesTheProtocolAndTheDirection(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault func(here, there []*testbed.Host) testbed.Fault
		want  string
	}{
		"UDP out": {func(here, there []*testbed.Host) testbed.Fault { return testbed.Block(testbed.UDP, here, there) }, "udp out"},
		"UDP in":  {func(here, there []*testbed.Host) testbed.Fault { return testbed.Block(testbed.UDP, there, here) }, "udp in"},
		"TCP out": {testbed.Reset, "tcp out"},
		"MTU":     {func(_, _ []*testbed.Host) testbed.Fault { return testbed.DropLarge(900) }, "datagram"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLAN(t, 2)
			l.form()
			l.apply(c.fault(l.Hosts[1:], l.Hosts[:1]))
			wantFailedTests(l, l.agents[1], c.want)
		})
	}
	// The testbed's faults would also stop the replies to this host's own connections.
	t.Run("TCP in", func(t *testing.T) {
		l := newLAN(t, 2)
		l.form()
		l.must(l.Hosts[1].Do(exec.Command("nft", "table ip wall { chain input { type filter hook input priority 0; tcp dport 7950 drop; }; }").Run))
		wantFailedTests(l, l.agents[1], "tcp in")
	})
	t.Run("an advertised address that nobody has", func(t *testing.T) {
		l := newLAN(t, 2)
		l.startNext()
		wantFailedTests(l, l.startNext("--advertise", "10.99.0.1"), "cluster", "address")
	})
}

func TestAnAgentWaitsForItsAddressAndRejoinsFromMemory(t *testing.T) {
	t.Parallel()
	l := newLAN(t, 2)
	l.form()
	founder, host := l.agents[0], l.Hosts[0]
	ip := func(line string) { l.must(host.Do(exec.Command("ip", strings.Fields(line)...).Run)) }
	for _, bind := range []string{host.Addr.String(), ":7950"} {
		l.must(founder.Leave(t.Context()))
		<-founder.Process.Exited()
		l.awaitAll(founder, func(m api.MemberReport) bool { return m.Status == api.Left })
		ip("address flush dev eth0")

		cmd := agenttest.Command(t, "agent", "--name", founder.Name, "--data-dir", founder.Dir, "--bind", bind)
		var err error
		founder.Process, err = host.Start(cmd)
		l.must(err)
		agenttest.Eventually(t, func() error {
			if _, err := founder.Self(t.Context()); !strings.Contains(fmt.Sprint(err), "waiting for an address") {
				return fmt.Errorf("bound to %s, it answers %w", bind, err)
			}
			return nil
		})
		ip(fmt.Sprintf("address add %s/24 dev eth0", host.Addr))
		l.awaitAll(founder, func(m api.MemberReport) bool { return m.Status == api.Alive && m.Addr.Addr() == host.Addr })
	}
}

func wantFailedTests(l *lan, a *testbed.Agent, want ...string) {
	findings, err := a.Doctor(l.t.Context())
	l.must(err)
	var failed []string
	for _, f := range findings {
		if f.Verdict == api.VerdictFail && f.Remedy != "" {
			failed = append(failed, f.Test)
		}
	}
	if !slices.Equal(failed, want) {
		l.t.Errorf("%q failed, want %q: %+v", failed, want, findings)
	}
}

func TestWatchKeepsAnNginxUpstreamCurrent(t *testing.T) {
	a, dir := agenttest.New(t, "a").Start(), t.TempDir()
	socket, upstream, conf := filepath.Join(dir, "s"), filepath.Join(dir, "upstream.conf"), filepath.Join(dir, "nginx.conf")
	text := fmt.Sprintf(`daemon off; pid %[1]s/pid; events {} http { access_log off; include %[2]s;
		client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
		server { listen unix:%[3]s; location / { proxy_pass http://web; } } }`, dir, upstream, socket)
	if err := os.WriteFile(conf, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	nginx := []string{"nginx", "-e", "stderr", "-c", conf}
	watch := agenttest.Spawn(t, agenttest.Command(t, slices.Concat(
		[]string{"watch", "--socket", a.Socket(), "--service", "web", "--list", "--", "sh", "../../docs/recipes/nginx-upstream.sh", "web", upstream},
		nginx, []string{"-s", "reload"})...))
	watch.WaitOutput("runs again") // the file is there, and nginx is not running yet
	server := agenttest.Spawn(t, exec.Command(nginx[0], nginx[1:]...))
	defer server.Stop(syscall.SIGTERM)

	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
	proxy := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: dial}}
	await := func(want string) {
		t.Helper()
		agenttest.Eventually(t, func() error {
			resp, err := proxy.Get("http://nginx/")
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			if body, _ := io.ReadAll(resp.Body); !strings.Contains(string(body), want) {
				return fmt.Errorf("nginx answers %q, not %q", body, want)
			}
			return nil
		})
	}
	await("502")
	for _, name := range []string{"blue", "green"} {
		backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, name) }))
		defer backend.Close()
		a.Register("web", api.Registration{Port: backend.Listener.Addr().(*net.TCPAddr).Port})
		await(name)
	}
	if err := a.Client.Deregister(t.Context(), "web"); err != nil {
		t.Fatal(err)
	}
	await("502")
}

func TestPrometheusTakesTheMetricsAndTheAlertsFire(t *testing.T) {
	a := agenttest.New(t, "a").Start()
	script(t, ".", `curl -sf --unix-socket "$SOCKET" localhost/metrics | promtool check metrics; promtool test rules testdata/alerts_test.yml`, "SOCKET="+a.Socket())
}
