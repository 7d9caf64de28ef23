package node

import (
	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

// arrival is a packet being received.
type arrival struct {
	*Node
	from swim.Sender
	// wanted lists the members of which the sender holds more than it sent.
	wanted []swim.ID
}

// Receive handles a packet that is authentic and Valid.
func (n *Node) Receive(now swim.Time, route swim.Route, p *Packet) {
	if p.Ping != nil && p.Ping.To != n.table.Self().ID {
		return // meant for an earlier owner of this address, and so is all that it carries
	}
	n.Do(now, func(d *swim.Detector) {
		a := arrival{Node: n, from: swim.Sender{ID: p.From, Nonce: p.Nonce, Route: route}}
		if p.OnlyEvents() {
			// A member that is departing still hears the acks that let it go.
			if d.Admitted() || p.Shipped != 0 {
				n.events.Receive(a.from, &p.Events)
			}
			return
		}
		n.clock.Witness(p.Lamport)
		a.learn(swim.Hearsay, p.About...)
		a.learn(swim.Hearsay, p.Piggyback...)
		if p.Digest != nil && d.Admitted() {
			a.compare(*p.Digest)
			n.events.Compare(p.From, p.EventDigest)
		}
		n.answering = p
		d.Receive(a.from, &p.Detection)
		n.answering = nil
		if p.Pushed != 0 {
			n.pusher.Acknowledged(p.From, p.Pushed)
		}
		if d.Admitted() {
			a.gossip(p)
		}
	})
}

func (a *arrival) learn(trust swim.Trust, updates ...*swim.Update) {
	for _, u := range updates {
		a.clock.WitnessUpdate(u)
		how := trust
		if trust == swim.Hearsay && u.ID == a.from.ID && u.Run.Nonce == a.from.Nonce {
			how = swim.Fresh
		}
		if a.detector.Learn(u, how) {
			a.wanted = append(a.wanted, u.ID)
		}
	}
}

func (a *arrival) compare(digest uint32) {
	a.spared = digest == a.table.Digest()
	a.repair.Observe(a.now, a.spared)
	if a.spared {
		a.piggyback.Spare()
		a.agreed()
	} else if a.join.synced && a.table.Get(a.from.ID) == nil {
		// Repair may be long in coming: each meeting with a peer that lacks the same member puts it off.
		a.wanted = append(a.wanted, a.from.ID)
	}
}

func (a *arrival) gossip(p *Packet) {
	switch {
	case p.Push != nil:
		for _, parcel := range a.pusher.Receive(a.from, p.Push) {
			a.learn(swim.Fresh, parcel.Update)
		}
	case p.Sync != nil:
		a.sync(p.Sync)
	case p.Ping != nil && p.Digest != nil && a.repair.Settled():
		a.detector.Spare(a.from, p.Ping)
	case p.Ack != nil && p.Digest != nil && !a.piggybackOnly:
		a.pusher.Reached()
		a.repairIfDue()
	}
	if len(a.wanted) > 0 {
		a.syncer.Want(a.from.Route, a.wanted)
	}
}

func (a *arrival) repairIfDue() {
	plan, due := a.repair.Due(a.now)
	if !due {
		return
	}
	route := a.from.Route
	if peer := a.table.Get(a.from.ID); peer != nil && plan.ByStream {
		route = a.detector.Route(peer.Addr, anySize)
	}
	a.syncer.Start(route, plan.Gone)
}

func (a *arrival) sync(step *disseminate.Sync) {
	if a.join.loading = a.syncer.Newcomer && a.from.ID == a.join.seed; a.join.loading {
		a.learn(swim.Initial, step.Updates...)
	} else {
		a.learn(swim.Hearsay, step.Updates...)
	}
	a.join.loading = false
	for _, m := range a.syncer.Answer(a.now, a.from, step) {
		// We may be the one that slept through its removal.
		a.detector.Doubt(m)
	}
	a.fetched(a.from.ID, step)
}
