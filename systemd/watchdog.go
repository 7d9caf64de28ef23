package systemd

import (
	"context"

	"github.com/swimd/swimd/internal/wait"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Watchdog feeds systemd's watchdog, if there is one, until ctx ends. It calls
// progress before each feed, so one that blocks gets the agent restarted.
func Watchdog(ctx context.Context, progress func()) {
	timeout, _ := daemon.SdWatchdogEnabled(false) // 0 for a value that cannot be read
	for timeout > 0 {
		progress()
		send(daemon.SdNotifyWatchdog)
		if wait.For(ctx, timeout/4) != nil {
			return
		}
	}
}
