package cli

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
)

// listen stands in for the port of the command that is run.
func listen(t *testing.T) (net.Listener, string) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l, strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

func runScript(sh shell, port, script string) *agenttest.Process {
	return sh.spawn("run", "--service", "web", "--port", port, "--interval", "50ms", "--", "sh", "-c", script)
}

const idle = "echo pid $$ started; exec sleep 600"

func TestRunIsRegisteredWhileItsPortAnswersAndItsCommandLives(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	l, port := listen(t)
	run := runScript(at(t, a), port, idle)
	run.WaitOutput("started")
	a.WaitHealthy("web", 1)
	l.Close()
	a.WaitHealthy("web", 0)

	pid, _ := strconv.Atoi(strings.Fields(run.Output())[1])
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if status := run.Wait(); status != 128+9 {
		t.Errorf("status %d", status)
	}
	agenttest.Eventually(t, func() error {
		if left, err := a.Client.LocalInstances(t.Context()); err != nil || len(left) > 0 {
			return fmt.Errorf("still registered: %v: %w", left, err)
		}
		return nil
	})
}

func TestRunPassesSignalsAndTheExitStatusThrough(t *testing.T) {
	t.Parallel()
	_, port := listen(t)
	run := runScript(at(t, agenttest.New(t, "a").Start()), port,
		`trap "echo reloaded" USR1; trap "exit 7" TERM; echo started; while :; do sleep 0.05; done`)
	run.WaitOutput("started")
	run.Signal(syscall.SIGUSR1)
	run.WaitOutput("reloaded")
	run.Signal(syscall.SIGTERM)
	if status := run.Wait(); status != 7 || run.Output() != "started\nreloaded\n" {
		t.Errorf("status %d, output %q", status, run.Output())
	}
}

func TestRunDoesNotFlapWhenTheAgentRestarts(t *testing.T) {
	t.Parallel()
	agents := agenttest.Cluster(t, "a", "watcher")
	a, watcher := agents[0], agents[1]
	_, port := listen(t)
	run := runScript(at(t, a), port, idle)
	watcher.WaitHealthy("web", 1)
	events := at(t, watcher).spawn("events", "--kind", "service")
	events.WaitOutput("1 healthy instance")

	a.Stop(syscall.SIGTERM)
	a.Start()
	run.WaitOutput("web is registered")
	a.Register("marker", api.Registration{Port: 1}) // the feed is in order, so a flap would come before it
	events.WaitOutput("marker")
	if strings.Contains(events.Output(), " web ") {
		t.Errorf("the other member saw:\n%s", events.Output())
	}
	run.Kill()
	watcher.WaitHealthy("web", 0)
}

func TestRunStartsWithoutAnAgentAndStaysDeregistered(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a")
	_, port := listen(t)
	sh := at(t, a)
	run := runScript(sh, port, idle)
	run.WaitOutput("started")
	a.Start().WaitHealthy("web", 1)

	sh.ok("deregister " + decode[[]api.Instance](t, sh.ok("services web --json"))[0].ID)
	run.WaitOutput("the command goes on")
	run.Signal(syscall.SIGTERM)
	if status := run.Wait(); status != 128+15 {
		t.Errorf("status %d", status)
	}
}

func TestASecondCopyThatFailsLeavesTheFirstRegistered(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	_, port := listen(t)
	runScript(at(t, a), port, idle)
	a.WaitHealthy("web", 1)
	first := at(t, a).ok("services web --json")
	runScript(at(t, a), port, "exit 1").Wait()
	agenttest.Eventually(t, func() error {
		if now := at(t, a).ok("services web --all --json"); now != first {
			return errors.New(now)
		}
		return nil
	})
}

func TestRunStartsNothingThatCannotWork(t *testing.T) {
	t.Parallel()
	sh := at(t, agenttest.New(t, "a").Start())
	sh.fails("run --service web --port 99999 -- echo started", exitFailed, "99999")
	sh.fails("run --service web --port 1 -- no-such-program", exitNotFound, "no-such-program")
	notProgram := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(notProgram, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	sh.fails("run --service web --port 1 -- "+notProgram, exitCannotRun, "permission denied")
}
