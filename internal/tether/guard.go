package tether

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
)

// Guard is a process that kills the groups of this one's jobs when this one ends, however
// it ends. The kernel kills only a job's first process, which is often just a script's shell.
type Guard struct{ pipe *os.File }

// StartGuard runs this program again, with arguments that must make it call KeepGuard.
func StartGuard(args ...string) (*Guard, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := exec.Command(self, args...)
	cmd.Stdin, cmd.SysProcAttr = theirs, &syscall.SysProcAttr{Setpgid: true} // a kill of this one's group must spare it
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, err
	}
	go cmd.Wait() //nolint:errcheck // it ends first only if someone kills it
	return &Guard{ours}, nil
}

// cover tells the guard of a group, and returns the function that takes it back.
// Without a guard, the kernel's tie is still there.
func (g *Guard) cover(group int) (uncover func()) {
	if g == nil {
		return func() {}
	}
	fmt.Fprintln(g.pipe, group)
	return func() { fmt.Fprintln(g.pipe, -group) }
}

// KeepGuard is the guard's side. It reads until the other process is gone.
func KeepGuard(pipe io.Reader) {
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	groups := map[int]bool{}
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		if group, _ := strconv.Atoi(lines.Text()); group > 1 { // to kill, 0 and 1 mean far more than one group
			groups[group] = true
		} else {
			delete(groups, -group)
		}
	}
	for group := range groups {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it may be empty
	}
}
