package gossip

import (
	"fmt"
	"os"
	"testing"
	"time"
)

// The kernel's uptime counts suspension. To fake one, run this under `unshare --time --boottime 1000`.
func TestClockKeepsToTheKernelsUptime(t *testing.T) {
	before := sinceBoot()
	text, err := os.ReadFile("/proc/uptime")
	after := sinceBoot()
	var uptime float64
	if _, scanErr := fmt.Sscan(string(text), &uptime); err != nil || scanErr != nil {
		t.Fatal(err, scanErr)
	}
	if uptime < (before-time.Second).Seconds() || uptime > (after+time.Second).Seconds() {
		t.Errorf("the clock read %v and %v around an uptime of %.2f s", before, after, uptime)
	}
}
