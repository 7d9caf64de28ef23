//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
)

// waitDig waits until dig gets this SRV answer for web from an agent.
func waitDig(t *testing.T, a *agenttest.Agent, want string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		if got := digShort(t, a, "SRV", "_web._tcp"); got != want {
			return fmt.Errorf("%s answers %q, not %q", a.Name, got, want)
		}
		return nil
	})
}

func TestDigAndCurlSeeAMemberDieAndReturn(t *testing.T) {
	const answer = "0 25600 8080 c.node.swim.internal."
	cluster := agenttest.Cluster(t, "a", "b", "c")
	a, b, c := cluster[0], cluster[1], cluster[2]
	curl := agenttest.Spawn(t, exec.Command("curl", "-sSN", "--noproxy", "*", "http://"+a.HTTP+"/v1/events"))
	curl.WaitOutput(`"snapshot"`)
	register := exec.Command("curl", "-fsS", "--unix-socket", c.Socket(), "-X", "PUT", "-d", `{"port": 8080}`, "localhost/v1/self/services/web")
	if out, err := register.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	waitDig(t, a, answer)
	waitDig(t, b, answer)

	c.Kill()
	curl.WaitOutput(`"service.down"`)
	if !regexp.MustCompile(`(?m)^data: \{"type":"member.failed","lamport":[1-9].*"name":"c"`).MatchString(curl.Output()) {
		t.Error("curl shows no stamped member.failed for c")
	}
	waitDig(t, a, "")
	waitDig(t, b, "")

	c.Start()
	waitDig(t, a, answer)
	waitDig(t, b, answer)
}

func mountSmallDisk(t *testing.T, dir, size string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(dir, 0o700), syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size)); err != nil {
		t.Fatalf("this test needs root, to mount a small disk: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
}

func TestAFullDiskRefusesWritesAndNothingElse(t *testing.T) {
	disk := t.TempDir()
	mountSmallDisk(t, disk, "1m")
	a := agenttest.New(t, "a").Start()
	b := agenttest.New(t, "b").Joining(a)
	b.DataDir = disk
	b.Start().Register("web", api.Registration{Port: 8080})
	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("fill the disk: ", err)
	}

	// The state file has a few free pages of its own to use up first.
	large := api.Registration{Name: "large", Port: 1, Meta: map[string]string{"text": strings.Repeat("x", 3000)}}
	var accepted int
	var err error
	for ; accepted < 500; accepted++ {
		if _, err = b.Client.Register(t.Context(), fmt.Sprint(accepted), large); err != nil {
			break
		}
	}
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status < http.StatusInternalServerError || !strings.Contains(problem.Detail, "no space") {
		t.Fatalf("after %d registrations: %v", accepted, err)
	}

	b.Kill()
	b.Start()
	waitDig(t, a, "0 25600 8080 b.node.swim.internal.")
	a.WaitHealthy("large", accepted)
	if err := os.Remove(ballast); err != nil {
		t.Fatal(err)
	}
	b.Register("one-more", large)
	a.WaitHealthy("large", accepted+1)
}
