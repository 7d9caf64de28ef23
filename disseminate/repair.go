package disseminate

import (
	"time"

	"github.com/swimd/swimd/swim"
)

// streamEvery is how often, in syncs that bring no agreement, one goes by stream.
const streamEvery = 4

// Repair decides when to sync. Digests differ for a moment whenever a change
// is on its way, so only a difference that lasts starts one.
type Repair struct {
	period time.Duration
	// differing says that the last digest seen was not ours.
	differing bool
	// since is when digests began to differ, or the latest sync if that is later.
	since swim.Time
	// attempts counts the syncs since digests last agreed.
	attempts int
	// missed asks for a sync whatever the digests say.
	missed bool
}

// NewRepair returns the policy for members that compare digests once a period.
func NewRepair(period time.Duration) *Repair { return &Repair{period: period} }

// Observe takes note of whether a peer's digest was the same as ours.
func (r *Repair) Observe(now swim.Time, same bool) {
	if same {
		r.attempts = 0
	} else if !r.differing {
		r.since = now
	}
	r.differing = !same
}

// Differing reports whether the last digest seen was not ours.
func (r *Repair) Differing() bool { return r.differing }

// Settled reports that there is nothing to repair, as far as is known.
func (r *Repair) Settled() bool { return !r.differing && !r.missed }

// Missed asks for a sync that covers the members that are gone too, as digests do not.
func (r *Repair) Missed() { r.missed = true }

// Plan is how to sync.
type Plan struct {
	// Gone includes the members that are not live.
	Gone bool
	// ByStream is set now and then while a difference lasts, since large datagrams may be what is lost.
	ByStream bool
}

// Due reports whether to sync with the peer that has just answered a probe, and how.
func (r *Repair) Due(now swim.Time) (Plan, bool) {
	if !r.missed && (!r.differing || now-r.since < r.period/2) {
		return Plan{}, false
	}
	r.attempts++
	plan := Plan{Gone: r.missed, ByStream: r.missed || r.attempts%streamEvery == 0}
	r.since, r.missed = now, false
	return plan, true
}
