package swim

import (
	"net/netip"
	"time"
)

// This file chooses whom to greet, and when.

const (
	// seedPeriods is how often a member that has joined looks for seeds outside its cluster.
	seedPeriods = 60
	// maxRetryPeriods caps the wait between passes over the seeds until then.
	maxRetryPeriods = 5
	// eagerPasses is how many passes try every remembered member.
	eagerPasses = 5
)

// GreetSeeds starts a pass over the seeds, as they resolve now; unresolved says
// that some do not. A run that is not yet admitted also tries the members that it remembers.
func (d *Detector) GreetSeeds(seeds []netip.AddrPort, unresolved bool) {
	j, period := &d.joining, d.timing.ProbePeriod
	alone := !d.admitted || d.table.Live() == 1
	j.waiting = d.seedsOutside(seeds, alone)
	if !d.admitted {
		j.waiting = append(j.waiting, d.remembered()...)
	}
	d.rand.Shuffle(len(j.waiting), func(a, b int) { j.waiting[a], j.waiting[b] = j.waiting[b], j.waiting[a] })
	if alone && (len(d.redial.lost)+len(seeds) > 0 || unresolved) {
		j.passes++
		j.resolveAt = d.now + min(time.Duration(j.passes)*period/2, maxRetryPeriods*period)
	} else {
		j.waiting, j.passes = j.waiting[:min(len(j.waiting), maxGreetings/2)], 0
		j.resolveAt = d.now + seedPeriods*period
	}
	d.greetWaiting()
}

// seedsOutside returns the seeds that are not known to be in our cluster, and forgets who answered at those.
func (d *Detector) seedsOutside(seeds []netip.AddrPort, alone bool) (outside []Contact) {
	inCluster := func(m *Member) bool { return m != nil && (m.ID == d.table.self || !alone && m.State.Status.Serving()) }
	advertised := map[netip.AddrPort]bool{}
	for _, m := range d.table.All() {
		if inCluster(m) {
			advertised[m.Addr] = true
		}
	}
	answered := map[netip.AddrPort]ID{}
	for _, addr := range seeds {
		if m := d.table.Get(d.joining.answered[addr]); inCluster(m) {
			answered[addr] = m.ID
		} else if !advertised[addr] {
			outside = append(outside, Contact{Addr: addr})
		}
	}
	d.joining.answered = answered
	return outside
}

// remembered returns the members of an earlier run to try in this pass. After
// the first few it is rarely any, since those that come back will try us.
func (d *Detector) remembered() []Contact {
	contacts, passes := d.Contacts(), d.joining.passes
	switch {
	case passes < eagerPasses || len(contacts) == 0:
		return contacts
	case passes%(seedPeriods/maxRetryPeriods) == 0:
		return []Contact{contacts[d.rand.IntN(len(contacts))]}
	}
	return nil
}

// Contacts returns some members to join through after a restart: the live ones first.
func (d *Detector) Contacts() []Contact {
	var contacts []Contact
	for step := 1; step < min(d.table.Live(), maxContacts); step++ {
		m := d.table.After(d.table.self, step)
		contacts = append(contacts, m.contact())
	}
	for _, m := range d.table.All() {
		if status := m.State.Status; len(contacts) < maxContacts && m.ID != d.table.self && !status.Live() && status != Removed {
			contacts = append(contacts, m.contact())
		}
	}
	for _, c := range d.redial.lost {
		if len(contacts) < maxContacts && d.table.Get(c.ID) == nil {
			contacts = append(contacts, c)
		}
	}
	return contacts
}
