package watch

import (
	"context"
	"fmt"
	"io"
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
		return tether.Job{Argv: argv, Input: input, Stdout: stdout, Stderr: stderr, Grace: stopGrace}.Run(ctx)
	}
}
