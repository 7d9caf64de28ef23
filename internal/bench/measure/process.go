package measure

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPUTime returns the user and system time of all threads of a process, to
// the nanosecond. /proc/PID/stat counts in steps of 10 ms, which is several
// seconds of an idle agent.
func CPUTime(pid int) (time.Duration, error) {
	const schedulerClock = 2 // as in clock_getcpuclockid(3)
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now); err != nil {
		return 0, fmt.Errorf("read the CPU clock of process %d: %w", pid, err)
	}
	return time.Duration(now.Nano()), nil
}

// AnonymousMemory returns the resident bytes of a process that no file backs.
func AnonymousMemory(pid int) (int64, error) {
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(rollup), "\nAnonymous:")
	var kib int64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0, fmt.Errorf("read the anonymous memory of process %d: %w", pid, err)
	}
	return kib << 10, nil
}
