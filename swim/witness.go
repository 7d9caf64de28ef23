package swim

// This file is the witness's side of an indirect probe. testimony.go is the other.

// asker is the accuser on whose behalf a witness probes.
type asker struct {
	Sender
	seq     uint32
	askedAt Time
	// acked lasts, so that each later Check is another chance for the good news to arrive.
	acked bool
	// missed counts the pings that have had their time.
	missed int
}

func (d *Detector) onCheck(from Sender, check *Check) {
	p := d.probeWhere(func(p *probe) bool { return p.asker != nil && p.asker.ID == from.ID && p.asker.seq == check.Seq })
	if p == nil {
		if !d.admitted || d.crowded() || !check.Addr.IsValid() {
			return
		}
		p = &probe{purpose: witnessing, target: stranger(check.Target, check.Nonce, check.Addr), orStream: true, asker: &asker{seq: check.Seq}}
		d.open(p)
	}
	p.asker.Sender, p.asker.askedAt = from, d.now
	if p.asker.acked {
		d.report(p)
		return
	}
	if p.pings == p.asker.missed {
		p.due = d.now + d.Timeout()
	}
	d.ping(p)
	if check.Dial {
		d.knock(p)
	}
}

// stepWitness reports silence, so that the accuser can tell it from a lost
// request, and drops the case once the accuser has stopped asking.
func (d *Detector) stepWitness(p *probe) {
	if !p.asker.acked && p.asker.missed < p.pings {
		p.asker.missed = p.pings
		d.report(p)
	}
	if p.due = p.asker.askedAt + 2*d.timing.ProbePeriod; d.now >= p.due {
		d.cancel(p)
	}
}

func (d *Detector) report(p *probe) {
	m := Message{Report: &Report{Seq: p.asker.seq, Acked: p.asker.acked, Pings: p.asker.missed, Dial: p.dial}}
	// The accuser may have missed a departure, or the run that replaced the one it tries.
	if known := d.table.Get(p.target.ID); known != nil && (known.Run.Nonce != p.target.Run.Nonce ||
		known.State.Status == Restarting || known.State.Status == Left) {
		m.About = []*Update{d.brief(known)}
	}
	d.host.Send(p.asker.Route, m)
}
