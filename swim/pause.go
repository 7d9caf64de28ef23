package swim

import (
	"slices"
)

// Advance sets the time. Arriving well after the deadline means that this
// process was paused, so whatever silence it measured is its own.
func (d *Detector) Advance(now Time) {
	// No deadline precedes the last input, so most inputs need not look for it.
	slack := d.timing.ProbePeriod / 4
	paused := now-d.now > slack && now-d.Deadline() > slack
	d.now = now
	if paused {
		d.resume()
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
