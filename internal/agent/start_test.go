package agent_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/config"
)

// waitProblem waits until an agent's status has a problem with this text.
func waitProblem(t *testing.T, a *agenttest.Agent, text string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		if problems := a.Self().Problems; !strings.Contains(strings.Join(problems, "\n"), text) {
			return fmt.Errorf("the problems %q lack %q", problems, text)
		}
		return nil
	})
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAFailedStartSaysWhyInOneLine(t *testing.T) {
	t.Parallel()
	running := agenttest.New(t, "running").Start()
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"--bind", running.Addr}, 1, "cannot serve gossip on " + running.Addr + ": address already in use"},
		{[]string{"--http", running.HTTP}, 1, "choose another with --http"},
		{[]string{"--dns", running.DNS}, 1, "choose another with --dns"},
		{[]string{"--socket", running.Socket()}, 1, "another process is listening"},
		{[]string{"--data-dir", running.DataDir}, 1, "another agent is using it"},
		{[]string{"--join", running.Addr}, 1, "cannot join without the cluster's key"},
		{[]string{"--key-file", writeFile(t, "secret!")}, 1, "not a base64 key"},
		{[]string{"--config", writeFile(t, "\nnaem = 'a'")}, 1, `:2: unknown key "naem"; the nearest known key is "name"`},
		{[]string{"--tls-cert", writeFile(t, ""), "--tls-key", writeFile(t, "")}, 1, "cannot use tls_cert"},
		{[]string{"--profile", "moon"}, 2, `--profile: "moon" is not a profile`},
		{[]string{"seed-1"}, 2, "takes no arguments"},
	} {
		a := agenttest.New(t, "a", c.args...).Launch()
		if status, output := a.Wait(), a.Output(); status != c.status || !strings.Contains(output, c.want) || strings.Count(output, "\n") != 1 {
			t.Errorf("%q: status %d, output %q; want %d and %q", c.args, status, output, c.status, c.want)
		}
	}
	running.Register("web", web) // none of them took its socket or its folder
}

func TestAWrongKeyIsCalledThat(t *testing.T) {
	t.Parallel()
	seed := agenttest.New(t, "seed").Start()
	a := agenttest.New(t, "a").Joining(seed)
	a.KeyFile = writeFile(t, config.NewKey())
	waitProblem(t, a.Start(), "key")
	if a.Self().Ready {
		t.Error("it is ready without having joined")
	}
}

func TestADamagedStateFileIsReportedAndTheAgentStarts(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	a.Kill()
	check(t, os.Truncate(filepath.Join(a.DataDir, "state.db"), 0))
	waitProblem(t, a.Start(), "state.db was damaged")
	a.WaitOutput("state.db was damaged")
	a.Register("web", web)
}

func TestAnAgentNeedsNeitherTCPListenersNorAShortPath(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a", "--http", "off", "--dns", "off")
	a.DataDir = filepath.Join(a.DataDir, strings.Repeat("deep/", 30))
	if self := a.Start().Self(); self.HTTP != "" || self.DNS != "" || !self.Ready {
		t.Errorf("%+v", self)
	}
}

func TestSystemdIsToldTheTruthEvenWithNoSeedUp(t *testing.T) {
	t.Parallel()
	address := &net.UnixAddr{Net: "unixgram", Name: fmt.Sprintf("@swimd-test-%d-%d", os.Getpid(), time.Now().UnixNano())}
	manager, err := net.ListenUnixgram(address.Net, address)
	check(t, err)
	defer manager.Close()
	expect := func(want string) {
		t.Helper()
		notice := make([]byte, 1024)
		check(t, manager.SetReadDeadline(time.Now().Add(agenttest.Patience)))
		if n, err := manager.Read(notice); err != nil || !strings.HasPrefix(string(notice[:n]), want) {
			t.Fatalf("got %q, %v; want %q", notice[:n], err, want)
		}
	}
	seed := agenttest.New(t, "seed").Start()
	seed.Signal(syscall.SIGSTOP)
	a := agenttest.New(t, "a").Joining(seed)
	a.Env = []string{"NOTIFY_SOCKET=" + address.Name}
	a.Start()
	expect("READY=1\nSTATUS=a has not joined")
	seed.Signal(syscall.SIGCONT)
	expect("READY=1\nSTATUS=Member a of cluster")
	a.Stop(syscall.SIGTERM)
	expect("STOPPING=1\nSTATUS=Restarting")
}

func TestAMissingAddressIsWaitedForAndExplained(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a", "--advertise", "nosuchif0").Launch()
	agenttest.Eventually(t, func() error {
		if _, err := a.Client.Self(t.Context()); !strings.Contains(fmt.Sprint(err), "waiting for an address") {
			return fmt.Errorf("the agent answers %w", err)
		}
		return nil
	})
	a.Stop(syscall.SIGTERM)
	if output := a.Output(); strings.Count(output, "\n") != 1 || !strings.Contains(output, "nosuchif0") {
		t.Error(output)
	}
}

func TestAScannerCostsOneLineAndIsCounted(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	scanner, err := net.Dial("udp", a.Addr)
	check(t, err)
	defer scanner.Close()
	for range 20 {
		_, err := scanner.Write([]byte("hello?"))
		check(t, err)
	}
	waitProblem(t, a, "127.0.0.1 20 times")
	a.Stop(syscall.SIGINT)
	if strings.Count(a.Output(), "rejected gossip") != 1 {
		t.Error(a.Output())
	}
}
