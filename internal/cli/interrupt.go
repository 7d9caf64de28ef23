package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/client"
)

// quickStop is how long a stop may take without a word.
const quickStop = 200 * time.Millisecond

// untilInterrupted runs a stream, for which Ctrl-C is the usual end. If it cannot
// be opened at first, that is an error; later outages are reported and waited out.
func untilInterrupted(c *cli.Context, stream func(context.Context, client.Notify) error) error {
	interrupted, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, fail := context.WithCancelCause(interrupted)
	defer fail(nil)
	opened := false
	err := stream(ctx, func(outage error) {
		switch {
		case outage == nil && opened:
			warn("connected again")
		case outage == nil:
			opened = true
		case opened:
			warn("%v; reconnecting", outage)
		default:
			fail(outage)
		}
	})
	if errors.Is(err, context.Cause(interrupted)) {
		return nil
	}
	return err
}

// untilInterruptedTwice is untilInterrupted for a stream that takes time to end. The second signal does not wait.
func untilInterruptedTwice(c *cli.Context, stream func(context.Context, client.Notify) error) error {
	signals, ended := make(chan os.Signal, 2), make(chan error, 1)
	return untilInterrupted(c, func(ctx context.Context, notify client.Notify) error {
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		go func() { ended <- stream(ctx, notify) }()
		return awaitEnd(ended, signals)
	})
}

// awaitEnd gives up at a second signal. One that follows the first within
// quickStop is the same request: timeout(1) signals its command, and then its whole group.
func awaitEnd(ended <-chan error, signals <-chan os.Signal) error {
	var slow <-chan time.Time
	for warned := false; ; {
		select {
		case err := <-ended:
			return err
		case <-slow:
			warned = true
			warn("finishing the events in hand; a second signal kills their commands")
		case <-signals:
			if warned {
				return errors.New("stopped at once: what was not acknowledged goes back to the group")
			}
			if slow == nil {
				slow = time.After(quickStop)
			}
		}
	}
}
