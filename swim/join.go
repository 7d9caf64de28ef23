package swim

import (
	"net/netip"
	"slices"
	"time"
)

const (
	// maxGreetings is how many seeds are tried at a time.
	maxGreetings = 6
	// helloTries are spread over SilenceTimeout. A callback takes half of that, so its failure is heard.
	helloTries = 8
	// seedPeriods is how often a member that has joined looks for seeds outside its cluster.
	seedPeriods = 60
	// maxRetryPeriods caps the wait between passes over the seeds until then.
	maxRetryPeriods = 5
	// eagerPasses is how many passes try every remembered member.
	eagerPasses = 5
)

// Contact is an address to join through.
type Contact struct {
	// ID is the member expected there, or 0 to accept any.
	ID   ID             `cbor:"1,keyasint,omitempty"`
	Addr netip.AddrPort `cbor:"2,keyasint"`
}

// Outcome is how an attempt to join through one address ended.
type Outcome uint8

// The outcomes of a greeting.
const (
	Welcomed      Outcome = iota
	NoAnswer              // nobody is there who has our key and cluster name
	Myself                // the address is our own
	NotCalledBack         // it could not reach our advertised address
)

type greeting struct {
	Contact
	tries int
	due   Time
}

// joining is the search for a cluster. It never ends: a seed that is not a
// live member may belong to a part of the cluster that formed apart.
type joining struct {
	waiting   []Contact
	greetings []*greeting
	resolveAt Time
	passes    int
	// answered maps seeds to the members found there, whose advertised addresses may differ.
	answered map[netip.AddrPort]ID
}

func (j *joining) deadline() Time {
	deadline := j.resolveAt
	for _, g := range j.greetings {
		deadline = min(deadline, g.due)
	}
	return deadline
}

func (j *joining) find(addr netip.AddrPort) int {
	return slices.IndexFunc(j.greetings, func(g *greeting) bool { return g.Addr == addr })
}

// streamFailed shortens a greeting: only a firewall lets datagrams through where streams fail.
func (j *joining) streamFailed(addr netip.AddrPort) {
	if i := j.find(addr); i >= 0 {
		j.greetings[i].tries = max(j.greetings[i].tries, helloTries/2-1)
	}
}

// GreetSeeds starts a pass over the seeds, as they resolve now; unresolved says
// that some do not. A run that is not yet admitted also tries the members that it remembers.
func (d *Detector) GreetSeeds(seeds []netip.AddrPort, unresolved bool) {
	j, period := &d.joining, d.timing.ProbePeriod
	alone := !d.admitted || d.table.Live() == 1
	inCluster := map[netip.AddrPort]bool{d.table.Self().Addr: true}
	for _, m := range d.table.All() {
		inCluster[m.Addr] = inCluster[m.Addr] || !alone && m.State.Status.Serving()
	}
	answered := map[netip.AddrPort]ID{}
	j.waiting = nil
	for _, addr := range seeds {
		if m := d.table.Get(j.answered[addr]); m != nil && (m.ID == d.table.self || !alone && m.State.Status.Serving()) {
			answered[addr] = m.ID
		} else if !inCluster[addr] {
			j.waiting = append(j.waiting, Contact{Addr: addr})
		}
	}
	j.answered = answered
	if !d.admitted {
		j.waiting = append(j.waiting, d.remembered()...)
	}
	d.rand.Shuffle(len(j.waiting), func(a, b int) { j.waiting[a], j.waiting[b] = j.waiting[b], j.waiting[a] })
	if alone && (len(d.redial.lost)+len(seeds) > 0 || unresolved) {
		j.passes++
		j.resolveAt = d.now + min(time.Duration(j.passes)*period/2, maxRetryPeriods*period)
	} else {
		j.waiting, j.passes = j.waiting[:min(len(j.waiting), maxGreetings/2)], 0
		j.resolveAt = d.now + seedPeriods*period
	}
	d.greetWaiting()
}

// remembered returns the members of an earlier run to try in this pass. After
// the first few it is rarely any, since those that come back will try us.
func (d *Detector) remembered() []Contact {
	contacts, passes := d.Contacts(), d.joining.passes
	switch {
	case passes < eagerPasses || len(contacts) == 0:
		return contacts
	case passes%(seedPeriods/maxRetryPeriods) == 0:
		return []Contact{contacts[d.rand.IntN(len(contacts))]}
	}
	return nil
}

func (d *Detector) tickJoining() {
	j := &d.joining
	for _, g := range slices.Clone(j.greetings) {
		if d.now >= g.due {
			d.sayHello(g)
		}
	}
	if d.now >= j.resolveAt {
		// A pass over thousands of seeds ends before the next begins.
		j.resolveAt = d.now + maxRetryPeriods*d.timing.ProbePeriod
		if len(j.waiting) == 0 {
			d.host.ResolveSeeds()
		}
	}
}

func (d *Detector) greetWaiting() {
	for j := &d.joining; len(j.waiting) > 0 && len(j.greetings) < maxGreetings; {
		next := j.waiting[0]
		j.waiting = j.waiting[1:]
		d.Greet(next)
	}
}

// Greet asks the member at an address to take us in. The end is reported to Greeted.
func (d *Detector) Greet(c Contact) {
	if j := &d.joining; !d.departed() && j.find(c.Addr) < 0 {
		g := &greeting{Contact: c}
		j.greetings = append(j.greetings, g)
		d.sayHello(g)
	}
}

// sayHello tries both protocols, since either may be blocked.
func (d *Detector) sayHello(g *greeting) {
	if g.tries == helloTries {
		d.greeted(g.Addr, NoAnswer)
		return
	}
	m := Message{Hello: &Hello{To: g.ID, Dialled: g.Addr, Advertised: d.table.Self().Addr}}
	if g.tries == 0 {
		d.host.Send(Route{g.Addr, Stream}, m)
	}
	d.host.Send(Route{g.Addr, Datagram}, m)
	g.tries++
	g.due = d.now + d.timing.SilenceTimeout/helloTries
}

func (d *Detector) greeted(addr netip.AddrPort, outcome Outcome) {
	j := &d.joining
	if i := j.find(addr); i >= 0 {
		j.greetings = slices.Delete(j.greetings, i, i+1)
	}
	if outcome == Welcomed {
		// Any seed that the sync does not bring is tried again soon.
		j.waiting, j.resolveAt = nil, d.now+d.timing.ProbePeriod
	}
	d.host.Greeted(addr, outcome)
	d.greetWaiting()
}

func (d *Detector) onHello(from Sender, hello *Hello) {
	if hello.To != 0 && hello.To != d.table.self || !hello.Advertised.IsValid() || d.findProbe(d.table.self, challenging) != nil {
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

func (d *Detector) onWelcome(from Sender, w *Welcome) {
	self := d.table.Self()
	if w.Nonce != self.Run.Nonce || d.joining.find(w.Dialled) < 0 {
		return
	}
	d.joining.answered[w.Dialled] = from.ID
	joined := func() {
		d.Admit()
		d.greeted(w.Dialled, Welcomed)
	}
	switch {
	case from.ID == self.ID && from.Nonce == self.Run.Nonce:
		d.greeted(w.Dialled, Myself)
	case w.Unreachable:
		d.greeted(w.Dialled, NotCalledBack)
	case w.Holder == nil || w.Holder.ID != self.ID || d.admitted && d.table.Live() > 1 && w.Holder.Run.Compare(self.Run) < 0:
		joined()
	default:
		// However long the holder takes to answer, the greeting has not failed.
		g := d.joining.greetings[d.joining.find(w.Dialled)]
		g.tries, g.due = helloTries, d.now+2*d.timing.StallTimeout
		d.contest(w.Holder, joined)
	}
}

// Greeting reports whether a pass over the seeds is under way.
func (d *Detector) Greeting() bool { return len(d.joining.greetings)+len(d.joining.waiting) > 0 }

// Seed returns the member that last welcomed us at an address.
func (d *Detector) Seed(addr netip.AddrPort) ID { return d.joining.answered[addr] }
