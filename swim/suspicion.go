package swim

import (
	"time"
)

const (
	// volleysPerSilence is how often a silent member is tried within SilenceTimeout.
	volleysPerSilence = 15
	// testimonyPings is how many unanswered pings make a witness's report count.
	testimonyPings = 3
)

// trial is the part of a probe after its direct tries: the accuser and its
// witnesses keep trying the member in volleys, until one ack or a verdict.
// Each period's prober holds a trial of its own, so one whose accuser dies needs no heir.
type trial struct {
	volleys    int
	lastVolley Time
	witnesses  []*witness
}

// finding is what the evidence of a trial says so far.
type finding struct {
	cause Cause
	// patience is the silence, from the first missed ping, that makes a verdict.
	patience time.Duration
	// supported says that a witness agrees, or that there is nobody to ask.
	supported bool
}

func (d *Detector) stepTrial(p *probe) {
	if p.trial == nil {
		p.trial = &trial{}
	}
	f, silence := d.weigh(p), d.now-p.started
	// The last volley leaves at lastCall, just in time for its acks to count.
	ackWait := min(2*d.Timeout(), f.patience/4)
	lastCall := p.started + f.patience - ackWait
	if silence >= f.patience && p.trial.lastVolley >= lastCall {
		// Unsupported, only a member that hears nobody at all may conclude that it is alone.
		if f.supported || p.closed || d.now-d.heard.last >= f.patience {
			d.giveUp(p)
			return
		}
		if silence >= 2*f.patience {
			d.cancel(p)
			return
		}
	}
	if p.purpose == detecting && f.supported && silence >= d.suspectAfter(p) {
		d.accuse(p, Suspect)
	}
	d.volley(p, f)
	p.due = d.now + d.volleyInterval(p, f)
	if d.now < lastCall {
		p.due = min(p.due, lastCall)
	} else if p.trial.lastVolley < p.started+f.patience {
		p.due = min(p.due, d.now+ackWait)
	}
}

// weigh tells the three causes of silence apart by the mildest outcome of anyone's dial.
func (d *Detector) weigh(p *probe) finding {
	mildest, refusedToo := p.dial, false
	// A newcomer has nobody to ask about the holder of its name.
	alone := p.purpose == challenging || p.trial.volleys > 0 && len(p.trial.witnesses) == 0
	supported := alone
	for _, w := range p.trial.witnesses {
		mildest = max(mildest, w.dial)
		refusedToo = refusedToo || w.dial == Refused
		supported = supported || w.pings >= testimonyPings
	}
	// Refusals alone could be a firewall's, so they need a close, and a witness if there is one.
	crashed := mildest == Refused && p.dial == Refused && (p.closed || p.purpose == challenging) && (refusedToo || alone)
	switch {
	case mildest == Accepted:
		return finding{Stalled, d.timing.StallTimeout, supported}
	case crashed:
		return finding{Crashed, d.crashTimeout(), true}
	case d.shaky(p) || !supported && !p.closed:
		return finding{Unreachable, d.timing.StallTimeout, supported}
	}
	return finding{Unreachable, max(d.timing.SilenceTimeout, volleysPerSilence/2*d.Timeout()), supported}
}

func (d *Detector) crashTimeout() time.Duration { return max(d.timing.CrashTimeout, 4*d.rtt.usual) }

// shaky reports whether either end of a probe is known to lose packets or be paused.
func (d *Detector) shaky(p *probe) bool {
	target := d.table.Get(p.target.ID)
	return d.health.shaky || target != nil && target.State.Shaky
}

// suspectAfter is the silence at which the cluster is told of a trial. Most
// end sooner, and announcing those would be a storm on a lossy network.
func (d *Detector) suspectAfter(p *probe) time.Duration {
	if d.shaky(p) {
		return d.timing.StallTimeout * 2 / 3
	}
	return d.timing.SilenceTimeout / 3
}

func (d *Detector) volleyInterval(p *probe, f finding) time.Duration {
	silence := d.now - p.started
	switch {
	case (p.closed || f.cause == Crashed) && silence < 3*d.crashTimeout():
		return d.crashTimeout() / 4
	case silence > d.timing.SilenceTimeout && !d.shaky(p):
		return max(d.timing.ProbePeriod/2, d.Timeout())
	}
	return max(d.timing.SilenceTimeout/volleysPerSilence, d.Timeout())
}

// volley pings the member and asks the witnesses to. Dials start with the
// second volley, because a handshake costs as much as twenty pings.
func (d *Detector) volley(p *probe, f finding) {
	t := p.trial
	dial := t.volleys > 0 || p.closed || p.purpose == challenging
	d.ping(p)
	if dial {
		d.knock(p)
	}
	if p.purpose != challenging {
		d.chooseWitnesses(p)
	}
	check := &Check{Seq: p.seq, Target: p.target.ID, Nonce: p.target.Run.Nonce, Addr: p.target.Addr}
	// A process that is dying may still accept, so after a close its witnesses dial again.
	check.Dial = dial && (f.cause != Stalled || p.closed)
	for _, w := range t.witnesses {
		d.host.Send(d.Route(w.member.Addr, 0), Message{Check: check})
	}
	t.volleys++
	t.lastVolley = d.now
}

// accuse writes a suspicion or a verdict. One that no witness supports stays
// local: the fault is more likely ours.
func (d *Detector) accuse(p *probe, status Status) {
	m := d.table.Get(p.target.ID)
	if m == nil || m.State.Status >= status || !m.State.Status.Live() {
		return
	}
	f, self := d.weigh(p), d.table.Self().Name
	verdict := &Verdict{Accuser: self, Cause: f.cause, Silence: (d.now - p.started).Round(time.Millisecond)}
	verdict.Testimony = []Testimony{{Witness: self, Pings: p.pings, Dial: p.dial}}
	for _, w := range p.trial.witnesses {
		if w.reported {
			verdict.Testimony = append(verdict.Testimony, Testimony{Witness: w.member.Name, Pings: w.pings, Dial: w.dial})
		}
	}
	d.pronounce(m, status, verdict, f.supported)
}

// pronounce gives a member a status on our own authority.
func (d *Detector) pronounce(m *Member, status Status, verdict *Verdict, push bool) {
	state := m.State
	state.Status, state.Verdict, state.Lamport = status, verdict, d.host.Stamp()
	judged := m.withState(state)
	d.put(judged, nil)
	if push {
		d.host.Push(judged.stateOnly())
	}
}
