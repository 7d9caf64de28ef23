package swim

import (
	"net/netip"
	"slices"
)

const (
	// maxGreetings is how many seeds are tried at a time.
	maxGreetings = 6
	// helloTries are spread over SilenceTimeout. A callback takes half of that, so its failure is heard.
	helloTries = 8
)

// Contact is an address to join through.
type Contact struct {
	// ID is the member expected there, or 0 to accept any.
	ID   ID             `cbor:"1,keyasint,omitempty"`
	Addr netip.AddrPort `cbor:"2,keyasint"`
}

func (m *Member) contact() Contact { return Contact{ID: m.ID, Addr: m.Addr} }

// Outcome is how an attempt to join through one address ended.
type Outcome uint8

// The outcomes of a greeting.
const (
	Welcomed      Outcome = iota
	NoAnswer              // nobody is there who has our key and cluster name
	Myself                // the address is our own
	NotCalledBack         // it could not reach our advertised address
)

// greeting is a series of hellos to one address.
type greeting struct {
	Contact
	tries int
	due   Time
}

// waitUntil sends no more hellos, and gives up at this time.
func (g *greeting) waitUntil(end Time) { g.tries, g.due = helloTries, end }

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
func (d *Detector) Greet(c Contact) { d.greet(c) }

// greet returns the greeting that it began, or nil.
func (d *Detector) greet(c Contact) *greeting {
	if d.departed || d.joining.find(c.Addr) >= 0 {
		return nil
	}
	g := &greeting{Contact: c}
	d.joining.greetings = append(d.joining.greetings, g)
	d.sayHello(g)
	return g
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

func (d *Detector) onWelcome(from Sender, w *Welcome) {
	self := d.table.Self()
	i := d.joining.find(w.Dialled)
	if w.Nonce != self.Run.Nonce || i < 0 {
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
	case w.Holder == nil || w.Holder.ID != self.ID:
		joined()
	case d.admitted && d.table.Live() > 1 && w.Holder.Run.Compare(self.Run) < 0:
		joined() // two clusters are merging, and it is for the older run to give way
	default:
		// However long the holder takes to answer, the greeting has not failed.
		d.joining.greetings[i].waitUntil(d.now + 2*d.timing.StallTimeout)
		d.contest(w.Holder, joined)
	}
}

// Greeting reports whether a pass over the seeds is under way.
func (d *Detector) Greeting() bool { return len(d.joining.greetings)+len(d.joining.waiting) > 0 }

// Seed returns the member that last welcomed us at an address.
func (d *Detector) Seed(addr netip.AddrPort) ID { return d.joining.answered[addr] }
