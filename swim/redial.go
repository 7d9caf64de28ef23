package swim

import (
	"slices"
	"time"
)

const (
	// eagerPeriods is how long after a failure the cluster tries the member about once a period.
	eagerPeriods = 300
	// slowPeriods is how often each member tries one of the others.
	slowPeriods = 30
	// maxContacts bounds the addresses kept of forgotten members, and those saved for the next run.
	maxContacts = 32
)

// redial heals partitions, by trying members that were given up.
type redial struct {
	recent []ID      // failed lately; pruned as it is read
	lost   []Contact // failed so long ago that they are no longer listed
	rounds int
	due    Time
}

func (r *redial) remember(m *Member) {
	r.lost = appendLatest(r.lost, m.contact(), maxContacts)
}

// planRedial gives each member that failed lately about one try a period from
// the whole cluster. They fall at any moment, so that a heal is seen at once.
func (d *Detector) planRedial() {
	r := &d.redial
	if len(r.recent) > 0 && d.rand.IntN(d.table.Live()) < len(r.recent) {
		d.redialWithin(d.timing.ProbePeriod)
	}
	if r.rounds++; r.rounds%slowPeriods == 0 {
		d.redialSlowly()
	}
}

func (d *Detector) redialWithin(wait time.Duration) {
	d.redial.due = min(d.redial.due, d.now+time.Duration(d.rand.Int64N(int64(wait))))
}

func (d *Detector) redialRecent() {
	r := &d.redial
	r.due = Never
	r.recent = slices.DeleteFunc(r.recent, func(id ID) bool {
		return !d.failed(id) || d.now-d.table.goneSince[id] > eagerPeriods*d.timing.ProbePeriod
	})
	if len(r.recent) == 0 {
		r.recent = nil
	}
	d.redialFailed(r.recent, Datagram)
}

func (d *Detector) redialSlowly() {
	r := &d.redial
	d.paths.expire(d.now - problemPeriods*d.timing.ProbePeriod)
	r.lost = slices.DeleteFunc(r.lost, func(c Contact) bool { return d.table.Get(c.ID) != nil })
	if r.rounds/slowPeriods%2 == 1 {
		// Every other turn goes by stream, in case that is all that the path carries.
		d.redialFailed(d.allFailed(), Stream)
		return
	}
	d.redialFailed(d.allFailed(), Datagram)
	if len(r.lost) > 0 {
		// One hello of each kind, not a whole greeting's worth.
		if g := d.greet(r.lost[d.rand.IntN(len(r.lost))]); g != nil {
			g.waitUntil(d.now + d.timing.SilenceTimeout)
		}
	}
}

func (d *Detector) failed(id ID) bool {
	m := d.table.Get(id)
	return m != nil && m.State.Status == Failed
}

func (d *Detector) allFailed() []ID {
	var ids []ID
	for _, m := range d.table.All() {
		if m.State.Status == Failed {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// redialFailed pings one of the members with its verdict, which it will refute.
// Each success leads to two more tries, so a partition heals in a few round trips.
func (d *Detector) redialFailed(ids []ID, via Via) {
	if len(ids) == 0 {
		return
	}
	m := d.table.Get(ids[d.rand.IntN(len(ids))])
	if d.findProbe(m.ID, redialling) != nil {
		return
	}
	if via == Datagram && d.paths.udpBlocked() {
		via = Stream
	}
	d.start(&probe{purpose: redialling, target: m, via: via, tries: 1, wait: d.timing.ProbePeriod / 2,
		answered: func(Sender, *Ack) {
			// Its own push of the refutation covers only the members that it thinks alive.
			if back := d.table.Get(m.ID); back != nil && back.State.Status.Live() {
				d.host.Push(d.table.Update(d.now, back, m.Version()))
			}
			others := d.allFailed()
			d.redialFailed(others, via)
			d.redialFailed(others, via)
		}})
}
