//go:build linux

package container

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// recipe builds a root in the folder $1. The cache is named after it, so changing it builds anew.
const recipe = `set -eu
root=$1
set -- $(apt-get indextargets --format '$(CODENAME) $(REPO_URI)' 'Label: Debian')
: "${2:?apt knows no Debian mirror: run apt-get update}"
debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus,systemd-resolved,libnss-resolve,iproute2,procps,curl "${1%%-*}" "$root" "$2"
for timer in apt-daily apt-daily-upgrade; do
	ln -s /dev/null "$root/etc/systemd/system/$timer.timer"
done
printf '[Resolve]\nFallbackDNS=\nLLMNR=no\nMulticastDNS=no\n' >"$root/etc/systemd/resolved.conf"
rm -f "$root"/var/cache/apt/archives/*.deb
`

// debianRoot returns a Debian root with systemd. Building it takes a minute, so it is kept in the user's cache.
func debianRoot(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "swimd", fmt.Sprintf("debian-%.4x", sha256.Sum256([]byte(recipe))))
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	if err := os.MkdirAll(filepath.Dir(root), 0o700); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(filepath.Dir(root), "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	// Its own mount namespace, so that an interrupted debootstrap leaves nothing mounted.
	built := filepath.Join(partial, "root")
	if _, err := run(exec.CommandContext(ctx, "unshare", "-mpf", "--kill-child", "sh", "-c", recipe, "sh", built)); err != nil {
		return "", fmt.Errorf("build a Debian root (this needs root and debootstrap): %w", err)
	}
	if err := os.Rename(built, root); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return root, nil
}

// run returns a command's output, which is also part of an error.
func run(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	text := strings.TrimSpace(string(out))
	if err != nil {
		return text, fmt.Errorf("%s: %w\n%s", cmd, err, text)
	}
	return text, nil
}
