package gossip

import "golang.org/x/sys/unix"

const bootClock = unix.CLOCK_MONOTONIC // which here counts sleep
