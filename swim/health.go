package swim

import (
	"slices"
	"time"
)

const (
	worstScore = 8
	// shakyScore is the score at which a member tells the others of its trouble.
	shakyScore = 4
	// shakyPeriods is how long it must then stay below that score to take it back.
	shakyPeriods = 60
)

// health is Lifeguard's local health: this member's doubt that others' silence is their own.
type health struct {
	score int
	// shaky is published in this member's state.
	shaky       bool
	troubledAt  Time // when the score last reached shakyScore
	lateAt      Time // when a probe was last answered only during a trial
	pausedUntil Time // until when another pause counts as a habit
	departed    bool
}

func (h *health) worsen(now Time, by int) {
	h.score = min(h.score+by, worstScore)
	if h.score >= shakyScore {
		h.shaky, h.troubledAt = true, now
	}
}

func (h *health) improve() { h.score = max(h.score-1, 0) }

// answered scores a period's probe. Probes that one outage delayed together count once.
func (h *health) answered(now Time, p *probe) {
	switch {
	case p.trial == nil:
		h.improve()
	case p.started >= h.lateAt:
		h.lateAt = now
		h.worsen(now, 1)
	}
}

// Health returns the local health score, from 0 (well) to 8.
func (d *Detector) Health() int { return d.health.score }

// publishHealth tells the cluster when this member becomes shaky, or steady again.
func (d *Detector) publishHealth() {
	h := &d.health
	if h.score < shakyScore && d.now-h.troubledAt > shakyPeriods*d.timing.ProbePeriod {
		h.shaky = false
	}
	if state := d.table.Self().State; state.Shaky != h.shaky {
		d.declare(Alive, state.Incarnation)
	}
}

// resume starts every measurement afresh after this process was paused.
func (d *Detector) resume() {
	h := &d.health
	if d.now < h.pausedUntil {
		h.worsen(d.now, shakyScore)
	} else {
		h.worsen(d.now, 2)
	}
	h.pausedUntil = d.now + shakyPeriods*d.timing.ProbePeriod
	d.heard.last = d.now
	d.probes = slices.DeleteFunc(d.probes, func(p *probe) bool { return p.purpose == witnessing })
	for _, p := range d.probes {
		p.started, p.due, p.pings, p.timed, p.trial = d.now, d.now, 0, false, nil
	}
	// What is overdue is due now, so that the same pause is not found twice.
	for _, deadline := range []*Time{&d.rounds.next, &d.rounds.waitUntil, &d.redial.due, &d.admitBy, &d.watch.due, &d.sweepAt, &d.joining.resolveAt} {
		*deadline = max(*deadline, d.now)
	}
	for _, g := range d.joining.greetings {
		g.due = max(g.due, d.now)
	}
	d.host.Missed()
}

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

// hearing remembers who was heard lately.
type hearing struct {
	last   Time
	recent [8]heardFrom
	count  int
}

type heardFrom struct {
	id         ID
	datagramAt Time
}

func (h *hearing) note(now Time, from Sender) {
	h.last = now
	entry := h.find(from.ID)
	if entry == nil {
		entry = &h.recent[h.count%len(h.recent)]
		*entry = heardFrom{id: from.ID, datagramAt: -Never}
		h.count++
	}
	if from.Route.Via == Datagram {
		entry.datagramAt = now
	}
}

func (h *hearing) find(id ID) *heardFrom {
	for i := range h.recent {
		if h.recent[i].id == id {
			return &h.recent[i]
		}
	}
	return nil
}
