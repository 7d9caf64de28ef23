//go:build linux

package testbed

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

// namespace lives while its file is open or a process runs in it.
type namespace struct{ file *os.File }

func newNamespace() (ns namespace, err error) {
	err = visit(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("make a network namespace: %w (the testbed needs root)", err)
		}
		ns.file, err = os.Open(threadNamespace)
		return err
	})
	return ns, err
}

// visit runs f on a thread whose namespace is restored afterwards. Discarding
// the thread instead would kill the processes that it started.
func visit(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	err = f()
	// EPERM means that f could not leave either.
	if back := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); back != nil && back != unix.EPERM {
		panic(fmt.Sprintf("a thread is stuck in a testbed namespace: %v", back))
	}
	return err
}

// do runs f inside the namespace. Sockets and processes that f makes stay there.
func (ns namespace) do(f func() error) error {
	return visit(func() error {
		if err := unix.Setns(int(ns.file.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("enter a network namespace: %w", err)
		}
		return f()
	})
}

// path names the namespace to other programs.
func (ns namespace) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), ns.file.Fd()) }

// script feeds lines to a program inside the namespace.
func (ns namespace) script(lines []string, program string, args ...string) error {
	var output bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := ns.do(cmd.Run); err != nil {
		return fmt.Errorf("run %s: %w\n%s", program, err, &output)
	}
	return nil
}

func (ns namespace) ip(lines ...string) error  { return ns.script(lines, "ip", "-batch", "-") }
func (ns namespace) nft(lines ...string) error { return ns.script(lines, "nft", "-f", "-") }
