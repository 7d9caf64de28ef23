package swim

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
