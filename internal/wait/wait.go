// Package wait sleeps and polls for as long as a context lasts. It reads the
// real clock, so the protocol's packages may not use it.
package wait

import (
	"context"
	"time"
)

const pollPause = 10 * time.Millisecond

// For waits for d, or returns the cause of ctx if that ends first.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Until polls until done, or returns the cause of ctx. It is for short waits on another process.
func Until(ctx context.Context, done func() bool) error {
	for !done() {
		if err := For(ctx, pollPause); err != nil {
			return err
		}
	}
	return nil
}
