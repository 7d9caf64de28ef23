//go:build linux

package testbed

import (
	"os"
	"os/exec"
	"slices"
)

// Serf's agent is built in a module of its own, which keeps its dependencies out of swimd's.
const (
	SerfModule  = "internal/bench/realtime/serf"
	SerfCommand = "github.com/hashicorp/serf/cmd/serf"
)

// StartSerf runs a Serf agent on the host: command, and then the flags that all
// share. It joins seed unless that is nil. The caller reads the log, and closes it.
func (h *Host) StartSerf(command []string, name string, seed *Host) (_ *Process, log *os.File, _ error) {
	args := slices.Concat(command[1:], []string{"-node", name, "-bind", h.Addr.String(), "-encrypt", Key})
	if seed != nil {
		args = append(args, "-join", seed.Addr.String())
	}
	log, output, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer output.Close()
	cmd := exec.Command(command[0], args...)
	cmd.Stdout, cmd.Stderr = output, output
	process, err := h.Start(cmd)
	if err != nil {
		log.Close()
		return nil, nil, err
	}
	return process, log, nil
}
