package measure

import (
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"
)

func TestMedianOfOddAndEvenCounts(t *testing.T) {
	if odd, even := Median([]int{9, 1, 4}), Median([]float64{8, 1, 2, 3}); odd != 4 || even != 2.5 {
		t.Errorf("got %v and %v, want 4 and 2.5", odd, even)
	}
}

func TestCPUTimeAgreesWithTheKernelsAccount(t *testing.T) {
	account := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			t.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := account()
	got, err := CPUTime(os.Getpid())
	if after := account() + time.Millisecond; err != nil || got < before || got > after {
		t.Errorf("got %v, %v; want between %v and %v", got, err, before, after)
	}
}

func TestAnonymousMemoryCountsTouchedPages(t *testing.T) {
	block := make([]byte, 64<<20)
	for i := 0; i < len(block); i += 4096 {
		block[i] = 1
	}
	if got, err := AnonymousMemory(os.Getpid()); err != nil || got < int64(len(block)) {
		t.Errorf("got %d, %v; want at least %d", got, err, len(block))
	}
	runtime.KeepAlive(block)
}
