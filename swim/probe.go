package swim

import (
	"slices"
	"time"
)

const (
	// directTries is how many pings go unanswered before witnesses are called.
	directTries = 3
	// maxOptionalProbes bounds the probes that gossip and requests can open.
	maxOptionalProbes = 1024
)

// purpose says why a member is being pinged. At most one probe of a member is
// open for each purpose, except that a witness serves each accuser apart.
type purpose uint8

const (
	detecting   purpose = iota // has it failed?
	witnessing                 // another member asked
	confirming                 // is another's verdict right?
	vetting                    // does a member known only by hearsay exist?
	challenging                // is the holder of our name alive?
	callingBack                // can a newcomer be reached?
	redialling                 // is a failed member back?
	watching                   // which run is at the end of the watched stream?
	testingPath                // what does the path to it carry?
)

// probe is a series of pings to one run, until one is answered or it gives up.
type probe struct {
	purpose purpose
	target  *Member
	// tries is how many pings to send, wait apart: one timeout, if wait is 0.
	tries int
	wait  time.Duration
	// toTrial sends the probe to trial after its tries, where others give up.
	toTrial bool
	// via is how pings travel. With orStream the second also goes by stream, if datagrams are known to fail.
	via      Via
	orStream bool
	padding  int
	// round is set if this is a period's own probe.
	round uint32
	// claim goes with each ping, in place of what the table says of the target.
	claim *Update
	// answered and silent are the outcomes. Either may be nil. An ack that a witness got is nil.
	answered func(from Sender, ack *Ack)
	silent   func()

	seq      uint32
	started  Time
	due      Time
	pings    int
	timed    bool // the first ping left at started
	dial     Dial // the latest outcome
	knocking bool
	// closed says that an authenticated stream to this run has just closed.
	closed bool
	trial  *trial
	asker  *asker
}

func (d *Detector) open(p *probe) {
	d.lastSeq++
	p.seq, p.started, p.timed = d.lastSeq, d.now, true
	d.probes = append(d.probes, p)
}

func (d *Detector) start(p *probe) {
	d.open(p)
	d.step(p)
}

func (d *Detector) cancel(p *probe) {
	if i := slices.Index(d.probes, p); i >= 0 {
		d.probes = slices.Delete(d.probes, i, i+1)
		p.due = Never
	}
}

func (d *Detector) crowded() bool { return len(d.probes) >= maxOptionalProbes }

func (d *Detector) findProbe(id ID, why purpose) *probe {
	return d.probeWhere(func(p *probe) bool { return p.target.ID == id && p.purpose == why })
}

func (d *Detector) probeWhere(match func(*probe) bool) *probe {
	if i := slices.IndexFunc(d.probes, match); i >= 0 {
		return d.probes[i]
	}
	return nil
}

func (d *Detector) tickProbes() {
	for _, p := range slices.Clone(d.probes) { // a step may open and cancel others
		if d.now >= p.due {
			d.step(p)
		}
	}
}

func (d *Detector) step(p *probe) {
	switch {
	case p.purpose == witnessing:
		d.stepWitness(p)
	case p.trial == nil && p.pings < p.tries:
		d.ping(p)
		p.due = d.now + max(p.wait, d.Timeout())
	case p.toTrial:
		d.stepTrial(p)
	default:
		d.giveUp(p)
	}
}

func (d *Detector) giveUp(p *probe) {
	d.cancel(p)
	if p.silent != nil {
		p.silent()
	}
}

func (d *Detector) finish(p *probe, from Sender, ack *Ack) {
	d.cancel(p)
	if p.answered != nil {
		p.answered(from, ack)
	}
}
