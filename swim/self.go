package swim

// This file holds what a member says about itself.

// Write changes this member's entries in one step. Writes that change nothing send nothing.
func (d *Detector) Write(entries []Entry) {
	self := d.table.Self()
	diff := self.Data.edit(entries)
	if len(diff.Entries) == 0 {
		return
	}
	diff.Lamport = d.host.Stamp()
	next := *self
	next.Data = self.Data.then(diff)
	d.put(&next, self.Data.changedKeys(diff))
	if d.Admitted() {
		d.host.Push(next.difference(diff))
	}
}

// Depart announces that this run is ending, as Left or Restarting. The notice
// takes a new incarnation, so it outranks every verdict made before it.
func (d *Detector) Depart(status Status) {
	if d.departed {
		return
	}
	d.probes = nil
	d.declare(status, d.table.Self().State.Incarnation)
}

// declare publishes a state of our own that outranks the given incarnation.
func (d *Detector) declare(status Status, above uint64) {
	self := d.table.Self().withState(State{Incarnation: above + 1, Status: status, Shaky: d.health.shaky, Lamport: d.host.Stamp()})
	d.put(self, nil)
	if d.admitted {
		d.host.Push(self.stateOnly())
	}
	d.departed = status != Alive
}

// Announce pushes this member's whole record, once it knows whom to tell.
func (d *Detector) Announce() { d.host.Push((*Update)(d.table.Self())) }

// Admit lets this run gossip without asking whether its name is free.
func (d *Detector) Admit() {
	if d.admitted {
		return
	}
	d.admitted, d.admittedAt, d.admitBy = true, d.now, Never
	// Stamp again, now that the clock has passed all that was said of earlier runs.
	d.putStamped(d.table.Self())
	d.reconsiderWatch()
}

// contested reports whether another run may yet turn out to hold our name.
func (d *Detector) contested() bool { return d.findProbe(d.table.self, challenging) != nil }

func (d *Detector) admitUnlessContested() {
	if !d.contested() {
		d.Admit()
	}
}

func (d *Detector) putStamped(self *Member) {
	next := *self
	next.State.Lamport = d.host.Stamp()
	next.Data.Lamport = next.State.Lamport
	d.put(&next, nil)
}

// learnOfSelf reacts to what others say under this member's name.
func (d *Detector) learnOfSelf(u *Update) (incomplete bool) {
	self := d.table.Self()
	switch order := u.Run.Compare(self.Run); {
	case order == 0 && u.State.compare(self.State) > 0:
		d.refute(u.State)
	case order > 0 && u.State.Status.Live() && !u.Addr.IsValid():
		return true // we need its address to challenge it
	case order > 0:
		d.contest(u, func() {})
	}
	return false
}

func (d *Detector) refute(accusation State) {
	d.health.worsen(d.now, 1)
	d.declare(Alive, accusation.Incarnation)
	if !accusation.Status.Live() {
		d.host.Missed()
	}
}

// contest settles who has this member's name, and calls won if it is us.
// Another run that answers keeps it: a newcomer contests any live holder, and
// an admitted run only one that outranks it, so exactly one of two gives way.
func (d *Detector) contest(holder *Update, won func()) {
	win := func() {
		d.outrank(holder.Run)
		won()
	}
	// We hold our own address, so no other run can be alive at it.
	if !holder.State.Status.Live() || holder.Addr == d.table.Self().Addr {
		win()
	} else if !d.contested() {
		d.start(&probe{purpose: challenging, target: (*Member)(holder), tries: 1, toTrial: true,
			answered: func(Sender, *Ack) { d.host.NameTaken(holder.Addr) }, silent: win})
	}
}

// outrank takes a generation above that of an earlier run.
func (d *Detector) outrank(earlier Run) {
	self := *d.table.Self()
	if self.Run.Generation > earlier.Generation {
		return
	}
	self.Run.Generation = earlier.Generation + 1
	d.putStamped(&self)
	if d.admitted {
		d.Announce()
	}
}
