package swim

import (
	"slices"
	"time"
)

// roundTrips keeps the measured times from ping to ack.
type roundTrips struct {
	recent [8]time.Duration
	count  int
	// usual is the second longest of recent: slow peers count, one outlier does not.
	usual time.Duration
	last  map[ID]time.Duration
}

func (r *roundTrips) add(id ID, rtt time.Duration) {
	r.last[id] = rtt
	r.recent[r.count%len(r.recent)] = rtt
	r.count++
	sorted := r.recent
	slices.Sort(sorted[:])
	r.usual = sorted[len(sorted)-min(r.count, 2)]
}

// RoundTrip returns the last measured round trip to a member, or 0.
func (d *Detector) RoundTrip(id ID) time.Duration { return d.rtt.last[id] }

// Timeout returns how long to wait for a reply before trying again.
func (d *Detector) Timeout() time.Duration {
	timeout := max(d.timing.MinTimeout, 2*d.rtt.usual) * time.Duration(2+d.health.score) / 2
	return min(timeout, max(d.timing.MinTimeout, d.timing.ProbePeriod/2))
}
