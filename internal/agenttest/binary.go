// Package agenttest runs real swimd processes on loopback, for tests. It builds
// the program once, and ends every process when its test does.
package agenttest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Binary returns the path of swimd, built from this source tree. If the test
// has the race detector, so does the program.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Command returns a swimd command that no variable or file of the user's can influence.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "SWIMD_CONFIG=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// build keeps the program in Go's cache, where the tests of all packages share one link.
var build = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOCACHE", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	cache, goMod, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	root, race := filepath.Dir(goMod), fmt.Sprintf("-race=%t", raceEnabled())
	dir := filepath.Join(cache, fmt.Sprintf("swimd-%.6x", sha256.Sum256([]byte(root+race))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "swimd")
	cmd := exec.Command("go", "build", race, "-buildvcs=false", "-o", path, ".")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, noteSources(root)
})

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// noteSources opens every source folder, so that `go test` does not repeat a cached result for a changed program.
func noteSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
