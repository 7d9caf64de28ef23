package swim

import (
	"net/netip"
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
	// judge sends the probe to trial after its tries, where others give up.
	judge bool
	// via is how pings travel. With everyWay the second also goes by stream, if datagrams are known to fail.
	via      Via
	everyWay bool
	padding  int
	round    uint32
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
	case p.judge:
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

func (d *Detector) ping(p *probe) {
	m := d.pingMessage(p)
	d.host.Send(Route{p.target.Addr, p.via}, m)
	if p.everyWay && p.pings == 1 && d.Route(p.target.Addr, 0).Via == Stream {
		d.host.Send(Route{p.target.Addr, Stream}, m)
	}
	p.pings++
}

func (d *Detector) pingMessage(p *probe) Message {
	m := Message{Ping: &Ping{To: p.target.ID, Seq: p.seq, Retry: p.pings > 0 || !p.timed, Padding: make([]byte, p.padding)}}
	if !m.Ping.Retry {
		m.Ping.Round = p.round
	}
	if p.claim != nil {
		m.About = []*Update{p.claim}
	} else if p.purpose != challenging && p.purpose != callingBack {
		m.About = d.accusation(p.target.ID, p.target.Run.Nonce)
	}
	return m
}

// accusation returns our record of a name, if the given run of it would dispute that.
func (d *Detector) accusation(id ID, nonce uint32) []*Update {
	if m := d.table.Get(id); m != nil && (m.State.Status != Alive || m.Run.Nonce != nonce) {
		return []*Update{d.brief(m)}
	}
	return nil
}

// brief returns a record's state and address, without its entries.
func (d *Detector) brief(m *Member) *Update {
	u := d.table.Update(d.now, m, m.Version())
	u.Addr = m.Addr
	return u
}

// rebuttal returns our own state, with the entries that the accuser lacks if they are few.
func (d *Detector) rebuttal(accusations []*Update) *Update {
	self := d.table.Self()
	if len(accusations) > 0 && accusations[0].ID == self.ID && accusations[0].Run == self.Run {
		if u := d.table.Update(d.now, self, (*Member)(accusations[0]).Version()); u.Size() <= SmallPayload {
			return u
		}
	}
	return d.brief(self)
}

func (d *Detector) knock(p *probe) {
	if !p.knocking {
		p.knocking = true
		d.host.Knock(p.target.Addr, d.pingMessage(p), d.knockTimeout())
	}
}

func (d *Detector) knockTimeout() time.Duration { return max(d.timing.SilenceTimeout/4, 2*d.Timeout()) }

// Knocked reports the outcome of a Knock.
func (d *Detector) Knocked(addr netip.AddrPort, outcome Dial) {
	for _, p := range d.probes {
		if p.knocking && p.target.Addr == addr {
			p.knocking, p.dial = false, outcome
			if p.purpose == witnessing {
				d.report(p)
			}
		}
	}
}

func (d *Detector) onPing(from Sender, m *Message) {
	if m.Ping.To != d.table.self {
		return
	}
	reply := Message{Ack: &Ack{Seq: m.Ping.Seq, Retry: m.Ping.Retry}}
	if from.Route.Via != Datagram {
		reply.Ack.HearsDatagrams = d.heard.find(from.ID).datagramAt > d.now-2*d.timing.ProbePeriod
	}
	if d.admitted {
		if len(m.About) > 0 || d.departed() {
			reply.About = []*Update{d.rebuttal(m.About)}
		}
		reply.About = append(reply.About, d.accusation(from.ID, from.Nonce)...)
	}
	d.host.Send(from.Route, reply)
	switch {
	case d.Admitted() && m.Ping.Round > d.rounds.number:
		d.startRound(m.Ping.Round)
	case !d.admitted && from.Route.Via == Datagram && (m.Ping.Round > 0 || len(m.About) > 0):
		// A cluster still knows our name at this address, so it is ours.
		d.Greet(Contact{ID: from.ID, Addr: from.Route.Addr})
	}
}

func (d *Detector) onAck(from Sender, ack *Ack) {
	p := d.probeWhere(func(p *probe) bool { return p.seq == ack.Seq })
	if p == nil || p.target.ID != from.ID || p.target.Run.Nonce != from.Nonce {
		return
	}
	if from.Route.Via == Datagram {
		d.paths.datagramAnswered(d.now, p.target.Addr)
		if rtt := d.now - p.started; p.timed && !ack.Retry && rtt < d.timing.ProbePeriod && d.table.Get(from.ID) != nil {
			d.rtt.add(from.ID, rtt)
		}
	}
	if p.purpose == witnessing {
		p.asker.acked = true
		d.report(p)
		return
	}
	d.finish(p, from, ack)
}

func (d *Detector) finish(p *probe, from Sender, ack *Ack) {
	d.cancel(p)
	if p.answered != nil {
		p.answered(from, ack)
	}
}
