package watch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/swimd/swimd/internal/tether"
)

// stopGrace is the time between asking a run to end and killing it.
const stopGrace = 5 * time.Second

// Command returns a handler that runs a program, with no shell. A timeout of 0 is none.
func Command(argv []string, timeout time.Duration, stdout, stderr io.Writer) Handler {
	return func(ctx context.Context, input []byte) error {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took longer than %v", timeout))
			defer cancel()
		}
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
		// A group of its own, so that no child of a run that was ended overlaps the next.
		cmd.SysProcAttr, cmd.WaitDelay = tether.GroupAttr(), stopGrace
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
		err := cmd.Run()
		if err == nil || ctx.Err() == nil {
			return err
		}
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group is usually empty by now
		}
		return context.Cause(ctx)
	}
}
