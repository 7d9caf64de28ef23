package swim

import (
	"net/netip"
)

// This file is the seed's side of a join. join.go is the newcomer's.

func (d *Detector) onHello(from Sender, hello *Hello) {
	if hello.To != 0 && hello.To != d.table.self || !hello.Advertised.IsValid() || d.contested() {
		return
	}
	welcome := func(unreachable bool) {
		w := &Welcome{Nonce: from.Nonce, Dialled: hello.Dialled, Unreachable: unreachable}
		if holder := d.table.Get(from.ID); holder != nil && holder.Run.Nonce != from.Nonce {
			w.Holder = d.brief(holder)
		}
		d.host.Send(from.Route, Message{Welcome: w})
	}
	if from.ID == d.table.self {
		welcome(false)
		return
	}
	d.callBack(from, hello.Advertised, welcome)
}

// callBack welcomes a newcomer once it has answered at its advertised address.
func (d *Detector) callBack(from Sender, advertised netip.AddrPort, welcome func(unreachable bool)) {
	p := d.probeWhere(func(p *probe) bool {
		return p.purpose == callingBack && p.target.Run.Nonce == from.Nonce && p.target.ID == from.ID
	})
	switch {
	case p == nil && d.crowded():
		return
	case p == nil:
		p = &probe{purpose: callingBack, target: stranger(from.ID, from.Nonce, advertised),
			tries: helloTries, wait: d.timing.SilenceTimeout / 2 / helloTries}
		d.start(p)
	case from.Route.Via == Datagram:
		return // a stream is the surer way back
	}
	if from.Route.Via != Datagram {
		d.knock(p)
	}
	p.silent = func() { welcome(true) }
	p.answered = func(Sender, *Ack) {
		d.admitUnlessContested()
		welcome(false)
	}
}
