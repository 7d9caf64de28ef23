package demo

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/internal/agenttest"
)

// start runs the demo with both of its preferred ports taken, and checks afterwards that it left nothing.
func start(t *testing.T, input io.Reader) *agenttest.Process {
	taken, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { taken.Close() })
	port, tmp := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port), t.TempDir()
	cmd := agenttest.Command(t, "demo", "--http-port", port, "--dns-port", port)
	cmd.Env, cmd.Stdin = append(cmd.Env, "TMPDIR="+tmp, "SWIMD_CLUSTER=not for the demo", "SWIMD_PROFILE=nonsense"), input
	demo := agenttest.Spawn(t, cmd)
	t.Cleanup(func() {
		if left, _ := os.ReadDir(tmp); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
		pids := regexp.MustCompile(`alive +(\d+)`).FindAllStringSubmatch(demo.Output(), -1)
		if len(pids) < 5 {
			t.Errorf("%d agents were listed", len(pids))
		}
		for _, match := range pids {
			if pid, _ := strconv.Atoi(match[1]); syscall.Kill(pid, 0) == nil {
				t.Errorf("pid %d is still running", pid)
			}
		}
	})
	return demo
}

func expectInOrder(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		var found bool
		if _, output, found = strings.Cut(output, text); !found {
			t.Fatalf("%q is missing, or out of order", text)
		}
	}
}

// follow gets the URL that the pattern's group finds in the demo's output.
func follow(t *testing.T, demo *agenttest.Process, pattern string) string {
	t.Helper()
	resp, err := http.Get(regexp.MustCompile(pattern).FindStringSubmatch(demo.Output())[1])
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

func TestWithNoInputTheDemoPlaysByItselfUntilInterrupted(t *testing.T) {
	t.Parallel()
	demo := start(t, nil)
	demo.WaitOutput("until Ctrl-C")
	expectInOrder(t, demo.Output(), "3 SRV records", "Hello from web on echo", "Killing echo", "2 SRV records", "3 SRV records")
	expectInOrder(t, demo.Output(), "snapshot", "member.failed", "service.down", "member.joined", "service.up")
	expectInOrder(t, demo.Output(), "Writing config:theme on echo", `alpha reads "dark"`, "The group billing")
	demo.WaitOutput("config:theme = dark")
	for customer := 1; customer <= customers; customer++ {
		expectInOrder(t, demo.Output(), fmt.Sprintf(`customer "%d", order "1"`, customer), fmt.Sprintf(`customer "%d", order "2"`, customer))
	}

	if body := follow(t, demo, `browser:\s+(http\S+)`); !strings.Contains(body, "<title>swimd</title>") {
		t.Errorf("the page's address gives %s", body)
	}
	if body := follow(t, demo, `curl (http\S+)`); strings.Count(body, `"healthy":true`) != 3 {
		t.Errorf("the curl line gives %s", body)
	}
	dig := regexp.MustCompile(`dig @(\S+) -p (\d+) (\S+) SRV`).FindStringSubmatch(demo.Output())
	if answers, err := callService(t.Context(), fmt.Sprint(dig[1], ":", dig[2]), dig[3]+"."); len(answers) != 3 {
		t.Errorf("the dig line gives %v and %v", answers, err)
	}
	demo.Stop(os.Interrupt)
}

func TestTheUserKillsAndRevivesMembers(t *testing.T) {
	t.Parallel()
	demo := start(t, strings.NewReader(strings.Join([]string{
		"dance", "kill alpha", "kill zulu", "revive bravo", "", "KILL charlie\r", "why", "ask api", "ask nothing", "orders",
		"revive", "a api", "pause", "Set Deep Blue", "quit",
	}, "\n")))
	if status := demo.Wait(); status != 0 {
		t.Errorf("status %d", status)
	}
	expectInOrder(t, demo.Output(), "Type one of", "pick another", `no member "zulu"`, "bravo is not killed",
		"Killing charlie", "accused by", "1 SRV record", "0 SRV records", `customer "4", order "2"`,
		"Starting charlie", "2 SRV records", "Pausing echo", "config:theme on delta", `reads "Deep Blue"`, "Stopped")
}
