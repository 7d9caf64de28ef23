//go:build linux

package realtime

import (
	"fmt"
	"time"
)

// plan says how much of everything a run does.
type plan struct {
	members int
	// startup spreads the starts, so that the members' timers are out of step
	// as they are in service. Serf's longest, to sync and to reconnect, are 30 s.
	startup time.Duration
	// idle should be a multiple of those 30 s.
	idle, partition, loss time.Duration
	// detections are swimd's. Serf's take several times as long, so it has fewer.
	detections, peerDetections        int
	changes, stops, blips, partitions int
}

var (
	fullPlan = plan{
		members: 32, startup: 30 * time.Second,
		idle: 30 * time.Second, partition: 45 * time.Second, loss: time.Minute,
		detections: 20, peerDetections: 9, changes: 11, stops: 2, blips: 8, partitions: 3,
	}
	quickPlan = plan{
		members: 8, startup: time.Second,
		idle: 3 * time.Second, partition: 10 * time.Second, loss: 4 * time.Second,
		detections: 2, peerDetections: 1, changes: 2, stops: 1, blips: 1, partitions: 1,
	}
)

func (p plan) String() string {
	return fmt.Sprintf("Trials: SIGKILL and silent host, %d each for swimd and %d for Serf; tag change, %d; stop, %d; 2 s cut, %d; partition, %d.",
		p.detections, p.peerDetections, p.changes, p.stops, p.blips, p.partitions)
}

func (p plan) detectionsOf(c *cluster) int {
	if c.isSwimd() {
		return p.detections
	}
	return p.peerDetections
}
