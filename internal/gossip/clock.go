package gossip

import (
	"time"

	"golang.org/x/sys/unix"
)

// sinceBoot runs on while the machine is suspended, which Go's own clock does
// not. A member that woke with its old events still young would spread them
// again, to peers that have forgotten delivering them.
func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(bootClock, &now) // it fails only for an unknown clock
	return time.Duration(now.Nano())
}
