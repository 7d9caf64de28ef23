//go:build e2e

package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/agenttest"
)

// script runs a shell script in a folder, and returns its output.
func script(t *testing.T, dir, text string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", text)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", text, err, out)
	}
	return strings.TrimSpace(string(out))
}

// buildPackages returns the folder of this machine's packages.
func buildPackages(t *testing.T, version string) string {
	dist := t.TempDir()
	script(t, "../..", "packaging/build.sh "+runtime.GOARCH, "DIST="+dist, "VERSION="+version)
	return dist
}

func checkPackages(t *testing.T, dist string) {
	if tags := script(t, dist, "lintian --allow-root --fail-on error,warning *.deb"); tags != "" {
		t.Errorf("lintian: %s", tags)
	}
	script(t, dist, "sha256sum --check SHA256SUMS; tar -xf *.tar.gz --strip-components 1")
	for _, list := range []string{"dpkg-deb --contents *.deb", "rpm --query --list --package *.rpm", "tar -tf *.tar.gz"} {
		files := script(t, dist, list) + "\n"
		for _, file := range []string{
			"usr/bin/swimd", "etc/swimd/swimd.toml", "system/swimd.service", "system/swimd.socket", "system/swimd-resolved.service",
			"resolved-link", "sysusers.d/swimd.conf", "man1/swimd.1.gz", "completions/swimd", "/_swimd", "swimd.fish", "alerts.yml", "install.md",
		} {
			if !strings.Contains(files, file+"\n") {
				t.Errorf("`%s` lacks %s", list, file)
			}
		}
	}
	if flags := script(t, dist, "rpm --query --package --queryformat '[%{FILENAMES} %{FILEFLAGS:fflags}\n]' *.rpm"); !strings.Contains(flags, "/etc/swimd/swimd.toml cn") {
		t.Errorf("an rpm upgrade would replace the config:\n%s", flags)
	}
	binary, err := elf.Open(filepath.Join(dist, "usr/bin/swimd"))
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is not static")
	}
	script(t, dist, `sed -E 's/^#([^ #])/\1/' etc/swimd/swimd.toml >all.toml; usr/bin/swimd validate all.toml; grep -q '^join' all.toml`)
}

func TestGoInstallFromACloneKnowsItsVersion(t *testing.T) {
	dir := t.TempDir()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// The flags are those of the packages, only so that the two share a build cache.
	got := script(t, dir, `git clone -q "file://$ROOT" clone; cd clone; git tag v1.98.76; go install -trimpath .; ../swimd version`,
		"ROOT="+root, "GOBIN="+dir, "GOFLAGS=-buildvcs=auto", "CGO_ENABLED=0")
	if !strings.HasPrefix(got, "swimd v1.98.76 ") {
		t.Error(got)
	}
}

func TestZshAndFishTakeTheirCompletions(t *testing.T) {
	env := []string{"SWIMD=" + agenttest.Binary(t), "HOME=" + t.TempDir()}
	fish := `$SWIMD completion fish >c.fish; fish -c 'source c.fish; complete -C "swimd keys rot"'`
	zsh := `$SWIMD completion zsh >c.zsh
		zsh -fc 'compdef() { :; }; _describe() { print -l "${(@P)2}"; }; source ./c.zsh; words=(swimd keys rot) CURRENT=3 PREFIX=rot; _swimd'`
	for _, shell := range []string{fish, zsh} {
		if got := script(t, t.TempDir(), shell, env...); !strings.Contains(got, "rotate") {
			t.Errorf("%s: %q", shell, got)
		}
	}
}
