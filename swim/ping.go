package swim

import (
	"net/netip"
	"time"
)

func (d *Detector) ping(p *probe) {
	m := d.pingMessage(p)
	d.host.Send(Route{p.target.Addr, p.via}, m)
	if p.orStream && p.pings == 1 && d.Route(p.target.Addr, 0).Via == Stream {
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
func (d *Detector) rebuttal(accusation *Update) *Update {
	self := d.table.Self()
	if accusation.ID == self.ID && accusation.Run == self.Run {
		if u := d.table.Update(d.now, self, accusation.version()); u.Size() <= SmallPayload {
			return u
		}
	}
	return d.brief(self)
}

// knock dials the target, to learn what its kernel says. One dial is open at a time.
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
		if len(m.About) > 0 {
			reply.About = []*Update{d.rebuttal(m.About[0])}
		} else if d.departed {
			reply.About = []*Update{d.brief(d.table.Self())}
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
