package tether

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Job is one run of a program, with no shell, in a process group of its own.
type Job struct {
	Argv []string
	// Env is added to this process's variables.
	Env            []string
	Input          []byte
	Stdout, Stderr io.Writer
	// Grace is the time from SIGTERM to SIGKILL when the job is ended early. With 0 it is killed at once.
	Grace time.Duration
	// Guard may be nil. With one, the children of a program that fails are killed too.
	Guard *Guard
}

// StartError says that the program did not run at all.
type StartError struct{ error }

func (e StartError) Unwrap() error { return e.error }

// Run returns the program's failure, or the cause of ctx if that ended it. Then
// it kills the whole group, so that no child of a run that was ended overlaps the next.
func (j Job) Run(ctx context.Context) error {
	// A file is whole from the start. From a pipe the program could read part of the input, if this process died.
	input, err := unnamedFile()
	if err != nil {
		return StartError{err}
	}
	defer input.Close()
	if _, err := input.WriteAt(j.Input, 0); err != nil {
		return StartError{err}
	}
	cmd := exec.CommandContext(ctx, j.Argv[0], j.Argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, j.Stdout, j.Stderr
	cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = append(os.Environ(), j.Env...), GroupAttr(), j.Grace
	first := syscall.SIGKILL
	if j.Grace > 0 {
		first = syscall.SIGTERM
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, first) }
	if err := j.Guard.start(cmd); err != nil {
		return cmp.Or(context.Cause(ctx), error(StartError{err}))
	}
	defer j.Guard.release(cmd)
	if err = cmd.Wait(); err == nil {
		return nil
	}
	if ctx.Err() != nil || j.Guard != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group is usually empty by now
	}
	return cmp.Or(context.Cause(ctx), err)
}
