package swim

import "slices"

// Trust says how an update arrived, and so how much of it is taken unchecked.
type Trust uint8

// The ways in which an update can arrive.
const (
	// Hearsay is piggybacked or synced. It may be old, or from across a healed partition.
	Hearsay Trust = iota
	// Fresh news was pushed moments ago, or comes from the member that it is about.
	Fresh
	// Initial records are the table that a newcomer is handed.
	Initial
	// checked updates have passed a probe of our own.
	checked
)

// Confirming a verdict takes this many unanswered pings. An old one is the
// likelier to be wrong, and nobody is waiting for it.
const (
	freshVerdictPings = 4
	oldVerdictPings   = 16
)

// maxEarly bounds the updates kept until those before them arrive. Repair brings any others.
const maxEarly = 16

// Learn merges an update into the table, and reports whether it showed that
// the sender holds more of the record than was sent.
func (d *Detector) Learn(u *Update, trust Trust) (incomplete bool) {
	if !d.Admitted() {
		return false
	}
	if u.ID == d.table.self {
		return d.learnOfSelf(u)
	}
	old := d.table.Get(u.ID)
	switch {
	case old == nil:
		return d.learnMember(u, trust)
	case u.Run == old.Run:
		return d.learnProgress(old, u, trust)
	case u.Run.Compare(old.Run) > 0:
		return d.learnRun(old, u, trust)
	}
	return false
}

func (d *Detector) learnMember(u *Update, trust Trust) (incomplete bool) {
	live := u.State.Status.Live()
	switch {
	case !u.Whole():
		return live
	case trust == Initial || live && (trust != Hearsay || d.young()):
		d.put((*Member)(u), nil)
	case live && !d.crowded() && d.findProbe(u.ID, vetting) == nil:
		// The sender may have slept through this member's removal.
		d.start(&probe{purpose: vetting, target: (*Member)(u), tries: directTries, toTrial: true,
			answered: func(Sender, *Ack) { d.Learn(u, checked) }})
	}
	return false
}

func (d *Detector) learnRun(old *Member, u *Update, trust Trust) (incomplete bool) {
	switch {
	case !u.Whole():
		return true
	case old.State.Status.Live() && !u.State.Status.Serving() && trust != checked:
		// The run that we hold may be the later one, and not have heard of this generation.
		d.confirm(old, u, oldVerdictPings)
	default:
		d.put((*Member)(u), old.Data.changedKeys(u.Data))
	}
	return false
}

func (d *Detector) learnProgress(old *Member, u *Update, trust Trust) (incomplete bool) {
	newData, newState := u.Data.Version > old.Data.Version, u.State.compare(old.State) > 0
	if newData && u.Data.Base > old.Data.Version {
		newData, incomplete = false, true
		d.early = appendLatest(d.early, u, maxEarly)
	}
	if pings := pingsToConfirm(old, u, trust); newState && pings > 0 {
		newState = false
		d.confirm(old, u, pings)
	}
	if !newData && !newState {
		return incomplete
	}
	next := *old
	var keys []string
	if newData {
		next.Data, keys = old.Data.then(u.Data), old.Data.changedKeys(u.Data)
	}
	if newState {
		next.State, next.Age = u.State, u.Age
		// A refutation can cross a verdict that it never saw. A member's stamps still never fall.
		next.State.Lamport = max(u.State.Lamport, old.State.Lamport)
	}
	d.put(&next, keys)
	if newData {
		d.learnEarly(&next)
	}
	return incomplete
}

// learnEarly applies entries that overtook the ones before them, now that those have come.
func (d *Detector) learnEarly(m *Member) {
	for {
		i := slices.IndexFunc(d.early, func(u *Update) bool { return u.ID == m.ID && u.Run == m.Run && u.Data.Base <= m.Data.Version })
		if i < 0 {
			return
		}
		data := d.early[i].Data
		d.early = slices.Delete(d.early, i, i+1)
		d.Learn(m.difference(data), Hearsay)
	}
}

// pingsToConfirm returns how many of our own pings must go unanswered before
// an update may end a live member. A verdict made inside a partition looks
// like any other once it has crossed; a crash just seen is true on all sides.
func pingsToConfirm(old *Member, u *Update, trust Trust) int {
	verdict := u.State.Verdict
	switch {
	case !old.State.Status.Live() || u.State.Status.Live() || verdict == nil || trust == checked:
		return 0
	case trust != Fresh:
		return oldVerdictPings
	case verdict.Cause == Crashed:
		return 0
	}
	return freshVerdictPings
}

// confirm applies an update unless the member answers. The pings carry the
// accusation, so an answer is also a refutation.
func (d *Detector) confirm(m *Member, u *Update, pings int) {
	claim := (*Member)(u).stateOnly()
	tries := pings * (1 + d.health.score)
	if open := d.findProbe(m.ID, confirming); open != nil {
		if !claim.version().Ahead(open.claim.version()) {
			open.tries = min(open.tries, tries)
			return
		}
		d.cancel(open)
	}
	arrived := d.now
	d.start(&probe{
		purpose: confirming, target: m, claim: claim, tries: tries, orStream: true,
		silent: func() {
			aged := *u
			aged.Age += d.now - arrived
			d.Learn(&aged, checked)
		},
	})
}

// Restore puts back the records that the previous run saved as it announced its restart.
func (d *Detector) Restore(members []*Member) {
	for _, m := range members {
		if m.ID != d.table.self {
			d.put(m, nil)
		}
	}
	// If none of them is there to welcome us, probing must still find that out.
	d.admitBy = d.now + d.timing.RestartGrace
}
