//go:build linux

package container

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/swimd/swimd/internal/tether"
)

const bootTimeout = time.Minute

// boot starts systemd-nspawn on the root $1. It gets cgroup and process
// namespaces of its own, so that it works on a host without systemd too.
const boot = `set -eu
mount -t tmpfs tmpfs /run
mount -t cgroup2 cgroup2 /sys/fs/cgroup
SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 exec systemd-nspawn --directory "$1" --machine swimd-test --boot --volatile=overlay \
	--private-network --register=no --keep-unit --console=passive --resolv-conf=off --link-journal=no --timezone=off
`

// Container is a running system.
type Container struct {
	cgroup string
	nspawn *exec.Cmd
	exited chan struct{}
	init   int // systemd's process id, as the host sees it
}

// Boot returns once the system has started. The caller must Close it.
func Boot(ctx context.Context) (*Container, error) {
	root, err := debianRoot(ctx)
	if err != nil {
		return nil, err
	}
	c := &Container{exited: make(chan struct{})}
	if c.cgroup, err = newCgroup(); err != nil {
		return nil, err
	}
	var console bytes.Buffer
	c.nspawn = exec.Command("sh", "-c", `echo $$ >"$1/cgroup.procs" && exec unshare -Cmnpf --mount-proc --kill-child sh -c "$2" sh "$3"`, "sh", c.cgroup, boot, root)
	c.nspawn.Stdout, c.nspawn.Stderr = &console, &console
	c.nspawn.SysProcAttr = tether.Attr()
	if err := c.nspawn.Start(); err != nil {
		return nil, errors.Join(err, os.Remove(c.cgroup))
	}
	go func() {
		_ = c.nspawn.Wait() // it ends by being killed
		close(c.exited)
	}()
	if err := c.awaitBoot(ctx); err != nil {
		err = errors.Join(err, c.Close())
		return nil, fmt.Errorf("boot systemd (this needs root and systemd-nspawn): %w\n%s", err, &console)
	}
	return c, nil
}

func (c *Container) awaitBoot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	for {
		var err error
		if c.init, err = c.firstProcess("init.scope"); err == nil {
			if _, err = c.Run("systemctl is-active multi-user.target; systemctl start dbus"); err == nil {
				return nil
			}
		}
		select {
		case <-c.exited:
			return errors.New("systemd-nspawn exited")
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Run runs a shell script inside, as root, and returns its output. The script stops at its first failure.
func (c *Container) Run(script string) (string, error) {
	cmd := exec.Command("nsenter", "--all", "--target", strconv.Itoa(c.init), "/bin/sh", "-ec", script)
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}
	return run(cmd)
}

// Path returns the host's path for a file inside.
func (c *Container) Path(inside string) string { return fmt.Sprintf("/proc/%d/root%s", c.init, inside) }

// PID returns the host's id of the container's systemd, which names its namespaces.
func (c *Container) PID() int { return c.init }

// BusVariable returns the environment variable that points a program on the host at the container's D-Bus.
func (c *Container) BusVariable() string {
	return "DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + c.Path("/run/dbus/system_bus_socket")
}

// Kill sends SIGKILL to a service's process from the host, so systemd has to find out by itself.
func (c *Container) Kill(unit string) error {
	pid, err := c.firstProcess(filepath.Join("system.slice", unit))
	if err != nil {
		return err
	}
	return syscall.Kill(pid, syscall.SIGKILL)
}

// firstProcess returns the host's id of the first process in one of the container's cgroups.
func (c *Container) firstProcess(cgroup string) (int, error) {
	procs, err := os.ReadFile(filepath.Join(c.cgroup, "payload", cgroup, "cgroup.procs"))
	if err != nil {
		return 0, err
	}
	first, _, _ := strings.Cut(string(procs), "\n")
	return strconv.Atoi(first)
}

// Close ends every process of the container, and removes its cgroups.
func (c *Container) Close() (err error) {
	_ = c.nspawn.Process.Kill() // it may have exited
	<-c.exited
	// A cgroup cannot go until the kernel has ended its last process.
	for range 500 {
		if err = removeCgroup(c.cgroup); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

// newCgroup makes a child of this process's own cgroup, in the unified hierarchy.
func newCgroup() (string, error) {
	mount, err := run(exec.Command("findmnt", "--noheadings", "--first-only", "--types", "cgroup2", "--output", "TARGET"))
	if err != nil {
		return "", err
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	_, own, _ := strings.Cut("\n"+string(memberships), "\n0::")
	own, _, _ = strings.Cut(own, "\n")
	return os.MkdirTemp(filepath.Join(mount, own), "swimd-test-")
}

func removeCgroup(root string) error {
	var dirs []string
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return err
	})
	for _, dir := range slices.Backward(dirs) {
		err = errors.Join(err, os.Remove(dir))
	}
	return err
}
