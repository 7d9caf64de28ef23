package systemd

import (
	"context"
	"fmt"
	"net"
	"os"
	"testing"
	"time"
)

func TestTheWatchdogIsFedOnlyAfterProgress(t *testing.T) {
	name := fmt.Sprintf("@swimd-test-%d-%d", os.Getpid(), time.Now().UnixNano())
	manager, err := net.ListenPacket("unixgram", name)
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	t.Setenv("NOTIFY_SOCKET", name)
	t.Setenv("WATCHDOG_USEC", "1000")
	t.Setenv("WATCHDOG_PID", "")
	expect := func(want string) {
		t.Helper()
		notice := make([]byte, 64)
		_ = manager.SetReadDeadline(time.Now().Add(30 * time.Second))
		if n, _, err := manager.ReadFrom(notice); string(notice[:max(n, 0)]) != want {
			t.Fatalf("got %q, %v; want %q", notice[:max(n, 0)], err, want)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	asked, turn := make(chan struct{}), make(chan struct{})
	go Watchdog(ctx, func() {
		asked <- struct{}{}
		<-turn
	})
	for range 3 {
		<-asked
		Status("stuck") // a feed that had not waited would be ahead of this
		expect("STATUS=stuck")
		turn <- struct{}{}
		expect("WATCHDOG=1")
	}
	cancel()
}
