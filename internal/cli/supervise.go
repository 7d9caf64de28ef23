package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/swimd/swimd/internal/tether"
)

// The statuses that shells use.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

var passedSignals = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGCONT,
}

// supervise runs a command in this one's place, as nearly as a parent can.
func supervise(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, tether.Attr()
	signals := make(chan os.Signal, len(passedSignals))
	for _, sig := range passedSignals {
		if !signal.Ignored(sig) { // under nohup, the command must inherit that
			signal.Notify(signals, sig)
		}
	}
	// A warning to a closed pipe would otherwise end this process, and the command with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := cmd.Start(); err != nil {
		return cannotRun(err)
	}
	go func() {
		for sig := range signals {
			if !sentByTerminal(sig) {
				_ = cmd.Process.Signal(sig) // it fails only once the command has ended
			}
		}
	}()
	exit, failed := errors.AsType[*exec.ExitError](cmd.Wait())
	if !failed {
		return nil
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return cli.Exit("", exitSignalled+int(status.Signal()))
	}
	return cli.Exit("", exit.ExitCode())
}

// sentByTerminal reports whether a signal is one that the terminal sends to the
// whole foreground job. Many programs take a second Ctrl-C to mean "stop uncleanly".
func sentByTerminal(sig os.Signal) bool {
	foreground, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp() && (sig == syscall.SIGINT || sig == syscall.SIGQUIT)
}

func cannotRun(err error) error {
	status := exitCannotRun
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		status = exitNotFound
	}
	return cli.Exit(fmt.Errorf("cannot run the command: %w", err), status)
}
