//go:build linux

package testbed

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/swimd/swimd/internal/tether"
)

// Process is a program that runs on a host.
type Process struct {
	*os.Process
	exited chan struct{}
}

// Start runs cmd on the host until it exits, is killed, or the network is closed.
// Calls for one host must not overlap.
func (h *Host) Start(cmd *exec.Cmd) (*Process, error) {
	// In a group of its own it does not see a terminal's Ctrl-C, and so does not leave gracefully.
	cmd.SysProcAttr = tether.GroupAttr()
	if err := h.Do(cmd.Start); err != nil {
		return nil, fmt.Errorf("start %s on %s: %w", cmd.Path, h.Addr, err)
	}
	p := &Process{Process: cmd.Process, exited: make(chan struct{})}
	h.processes = append(h.processes, p)
	go func() {
		_ = cmd.Wait() // the caller can read cmd.ProcessState
		close(p.exited)
	}()
	return p, nil
}

// Exited is closed once the process has ended and its output has been copied.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Kill sends SIGKILL, and waits for the process to end.
func (p *Process) Kill() {
	_ = p.Process.Kill() // it fails only if the process has ended already
	<-p.exited
}
