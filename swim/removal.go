package swim

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// MaxGone bounds the members that are kept after they have failed or left. The oldest go first.
const MaxGone = 8192

// sweepsPerLifetime spaces out sweeps, each of which reads the whole table.
const sweepsPerLifetime = 500

// Errors of Forget.
var (
	ErrUnknownMember = errors.New("no such member")
	ErrMemberLive    = errors.New("only a member that has failed or left can be forgotten")
)

// Forget removes a member that has failed or left from every member's list.
func (d *Detector) Forget(id ID) error {
	m := d.table.Get(id)
	switch {
	case m == nil || m.State.Status == Removed:
		return ErrUnknownMember
	case m.State.Status.Serving() || id == d.table.self:
		return ErrMemberLive
	}
	d.pronounce(m, Removed, &Verdict{Accuser: d.table.Self().Name, Cause: Forgotten}, d.Admitted())
	return nil
}

func (d *Detector) lifetime(status Status) time.Duration {
	switch status {
	case Restarting:
		return d.timing.RestartGrace
	case Failed:
		return d.timing.KeepFailed
	}
	return d.timing.KeepLeft
}

func (d *Detector) scheduleSweep(m *Member) {
	due := d.table.goneSince[m.ID] + d.lifetime(m.State.Status)
	if len(d.table.goneSince) > MaxGone {
		due = d.now
	}
	d.sweepAt = min(d.sweepAt, max(due, d.now))
}

// sweep ends restarts that took too long, and drops the long dead.
func (d *Detector) sweep() {
	since := d.table.goneSince
	gone := slices.DeleteFunc(slices.Clone(d.table.All()), func(m *Member) bool { return m.State.Status.Live() })
	excess := 0
	if len(gone) > MaxGone {
		slices.SortFunc(gone, func(a, b *Member) int { return cmp.Compare(since[a.ID], since[b.ID]) })
		excess = len(gone) - MaxGone*7/8 // an eighth at a time, so that the next failure needs no sweep
	}
	d.sweepAt = Never
	dropped := map[ID]bool{}
	for _, m := range gone {
		state, lifetime := m.State, d.lifetime(m.State.Status)
		due := since[m.ID] + lifetime
		crowdedOut := len(dropped) < excess && state.Status != Restarting
		switch {
		case d.now < due && !crowdedOut:
			d.sweepAt = min(d.sweepAt, max(due, d.now+lifetime/sweepsPerLifetime))
		case state.Status == Restarting:
			state.Status = Left
			d.put(m.withState(state), nil)
		default:
			dropped[m.ID] = true
			d.unlist(m)
		}
	}
	if len(dropped) > 0 {
		d.table.drop(dropped)
	}
}

func (d *Detector) unlist(m *Member) {
	delete(d.rtt.last, m.ID)
	if m.State.Status == Failed {
		d.redial.remember(m)
	}
	if state := m.State; state.Status != Removed {
		state.Status = Removed
		d.host.Changed(Change{Old: m, New: m.withState(state)})
	}
}
