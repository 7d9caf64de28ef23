package tether

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
)

// Guard is a process that kills the groups of this one's jobs when this one ends, however
// it ends. The kernel kills only a job's first process, which is often just a script's shell.
type Guard struct {
	pipe     *os.File
	starting sync.Mutex
}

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
	return &Guard{pipe: ours}, nil
}

// start starts a job and tells the guard of its group. In the instant between, it has only the
// kernel's tie, so jobs start one at a time. That tie is also what is left if a write fails.
func (g *Guard) start(cmd *exec.Cmd) error {
	if g == nil {
		return cmd.Start()
	}
	g.starting.Lock()
	defer g.starting.Unlock()
	err := cmd.Start()
	if err == nil {
		fmt.Fprintln(g.pipe, cmd.Process.Pid)
	}
	return err
}

func (g *Guard) release(cmd *exec.Cmd) {
	if g != nil {
		fmt.Fprintln(g.pipe, -cmd.Process.Pid)
	}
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
