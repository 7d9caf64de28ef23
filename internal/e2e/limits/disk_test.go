//go:build e2e && linux

package limits

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/internal/agenttest"
)

func TestAFirstStartOnAFullDiskSaysSoAndLeavesNoDamage(t *testing.T) {
	const page = 4 << 10
	for free := range 6 { // too few for the format, the token and the state file
		a := agenttest.New(t, "a")
		a.DataDir = t.TempDir()
		if err := syscall.Mount("tmpfs", a.DataDir, "tmpfs", 0, "size=1m"); err != nil {
			t.Fatal("mount a small disk: ", err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(a.DataDir, syscall.MNT_DETACH) })
		a.KeyFile = filepath.Join(a.DataDir, "keyring")
		ballast := filepath.Join(a.DataDir, "ballast")
		if err := os.WriteFile(ballast, make([]byte, mib-free*page), 0o600); err != nil {
			t.Fatal(err)
		}
		if status := a.Launch().Wait(); status != 1 || !strings.Contains(a.Output(), "no space left") {
			t.Errorf("with %d pages free: status %d: %s", free, status, a.Output())
		}
		if err := os.Remove(ballast); err != nil {
			t.Fatal(err)
		}
		if problems := a.Start().Self().Problems; len(problems) > 0 {
			t.Errorf("after a start with %d pages free: %q", free, problems)
		}
	}
}
