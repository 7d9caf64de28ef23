//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

// site is two hosts, each with an agent. One registers the service "web". The
// other learns of it by gossip, and runs the clients with the recipes unchanged.
type site struct {
	*fleet.Fleet
	provider, consumer *fleet.Agent
	// instances are those that web has now.
	instances []fleet.Instance
}

var backendPorts = []int{8080, 8081}

func newSite(t *testing.T) *site {
	t.Helper()
	f, err := fleet.Start(t.Context(), agenttest.Binary(t), t.TempDir(), 2)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	s := &site{Fleet: f, provider: f.Agents[0], consumer: f.Agents[1]}
	for _, a := range f.Agents {
		for _, port := range backendPorts {
			startBackend(t, a, port)
		}
	}
	return s
}

// startBackend answers every request with the address at which it arrived.
func startBackend(t *testing.T, a *fleet.Agent, port int) {
	t.Helper()
	var listener net.Listener
	if err := a.Host.Do(func() (err error) {
		listener, err = net.Listen("tcp4", fmt.Sprint(":", port))
		return err
	}); err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Context().Value(http.LocalAddrContextKey))
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
}

// webInstances returns n instances. The first two share the provider's address.
// The others have their own, which the consumer finds on its loopback.
func webInstances(n int) []fleet.Instance {
	instances := make([]fleet.Instance, n)
	for i := range instances {
		instances[i] = fleet.Instance{ID: fmt.Sprint("web-", i), Service: "web", Port: backendPorts[i%2], Weight: 100}
		if i >= 2 {
			instances[i].Address = fmt.Sprintf("127.1.%d.%d", i/200, 1+i%200)
		}
	}
	return instances
}

// serve replaces web's instances, and waits until the consumer knows as many.
func (s *site) serve(t *testing.T, instances []fleet.Instance) {
	t.Helper()
	s.instances = instances
	if err := s.provider.Serve(instances); err != nil {
		t.Fatal(err)
	}
	if err := s.AwaitInstances(t.Context(), len(instances)); err != nil {
		t.Fatal(err)
	}
}

func (s *site) address(in fleet.Instance) string {
	if in.Address == "" {
		return s.provider.Host.Addr.String()
	}
	return in.Address
}

func (s *site) endpoint(in fleet.Instance) string { return fmt.Sprint(s.address(in), ":", in.Port) }

// each maps web's instances.
func (s *site) each(f func(fleet.Instance) string) []string {
	var values []string
	for _, in := range s.instances {
		values = append(values, f(in))
	}
	return values
}

// sameSet ignores order and repeats.
func sameSet(got, want []string) error {
	set := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	if got, want = set(got), set(want); !slices.Equal(got, want) {
		return fmt.Errorf("got %d: %q\nwant %d: %q", len(got), got[:min(len(got), 5)], len(want), want[:min(len(want), 5)])
	}
	return nil
}

func recipe(name string) string { return filepath.Join("..", "..", "docs", "recipes", name) }

// withResolvRecipe returns a command line that sees the recipe as /etc/resolv.conf,
// in a mount namespace of its own.
func withResolvRecipe(line ...string) []string {
	return append([]string{"unshare", "--mount", "sh", "-ec", `mount --bind "$0" /etc/resolv.conf; exec "$@"`, recipe("resolv.conf")}, line...)
}

// run returns the output of a program on the consumer.
func (s *site) run(line ...string) (string, error) {
	var output []byte
	err := s.consumer.Host.Do(func() (err error) {
		output, err = exec.Command(line[0], line[1:]...).CombinedOutput()
		return err
	})
	if err != nil {
		return "", fmt.Errorf("%q: %w\n%s", line, err, output)
	}
	return string(output), nil
}

// start runs a program on the consumer until the test ends. The function that
// it returns reads the output so far.
func (s *site) start(t *testing.T, line ...string) (output func() string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	process, err := s.consumer.Host.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	output = func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	t.Cleanup(func() {
		if process.Kill(); t.Failed() {
			t.Logf("%q wrote:\n%.4000s", line, output())
		}
	})
	return output
}

// httpClient reaches the consumer's loopback.
func (s *site) httpClient(t *testing.T) *http.Client {
	client := &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{
		DialContext: func(_ context.Context, network, addr string) (net.Conn, error) { return s.consumer.Dial(network, addr) },
	}}
	t.Cleanup(client.CloseIdleConnections)
	return client
}
