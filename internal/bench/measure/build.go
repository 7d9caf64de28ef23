package measure

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Build compiles the package pkg into a static binary at the absolute path
// out. It runs in dir, which is relative to the root of swimd's source, so
// that a peer can have a go.mod of its own there.
func Build(ctx context.Context, dir, pkg, out string) error {
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("find swimd's source with go env: %w", err)
	}
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", out, pkg)
	build.Dir = filepath.Join(filepath.Dir(strings.TrimSpace(string(goMod))), dir)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s in %s: %w\n%s", pkg, build.Dir, err, output)
	}
	return nil
}
