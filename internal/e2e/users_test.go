//go:build e2e && linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/internal/agenttest"
)

// otherUser runs swimd as nobody, from a folder that anyone may use.
type otherUser struct{ dir string }

func newOtherUser(t *testing.T) otherUser {
	dir, err := os.MkdirTemp("", "swimd-users-") // t.TempDir is closed to others
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	if out, err := exec.Command("install", "-m", "755", agenttest.Binary(t), dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	return otherUser{dir}
}

func (u otherUser) command(line string, groups ...uint32) *exec.Cmd {
	const nobody = 65534
	cmd := exec.Command(filepath.Join(u.dir, "swimd"), strings.Fields(line)...)
	cmd.Dir, cmd.Env = u.dir, []string{"TMPDIR=" + u.dir, "SWIMD_SOCKET=" + filepath.Join(u.dir, "api.sock")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody, Groups: groups}}
	return cmd
}

func TestAUserInTheSocketsGroupMayRegisterButNotLeave(t *testing.T) {
	user, a := newOtherUser(t), agenttest.New(t, "a")
	a.Args = []string{"--socket", filepath.Join(user.dir, "api.sock")}
	a.Launch().WaitOutput("agent started")
	group := uint32(os.Getegid())

	for _, c := range []struct {
		cmd  *exec.Cmd
		want string
	}{
		{user.command("register web --port 80", group), "Registered web"},
		{user.command("leave", group), "only root or the agent's own user"},
		{user.command("forget a", group), "only root or the agent's own user"},
		{user.command("members"), "permission denied: run as root, or as a user in the socket's group"},
	} {
		if out, err := c.cmd.CombinedOutput(); !strings.Contains(string(out), c.want) {
			t.Errorf("%s: %v: %s", c.cmd, err, out)
		}
	}
}

func TestTheDemoNeedsNoRootAndNoHome(t *testing.T) {
	cmd := newOtherUser(t).command("demo --http-port 0 --dns-port 0")
	cmd.Stdin = strings.NewReader("kill\nask\nquit\n")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "2 SRV records") {
		t.Errorf("%v: %s", err, out)
	}
}
