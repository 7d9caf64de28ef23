package node

import (
	"math"
	"net/netip"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

const (
	// anySize asks for the route that carries the most.
	anySize = math.MaxInt
	// fetchTries is how many periods a seed may go without sending any of its table.
	fetchTries = 6
)

// join is the sync that follows a welcome.
type join struct {
	addr netip.AddrPort
	// seed is the member at addr, once its welcome or its table has said so.
	seed  swim.ID
	tries int
	due   swim.Time
	// loading is set while records are put that are news to nobody else.
	loading   bool
	announced bool
	synced    bool
	// restored says that the table began as the one that the previous run saved.
	restored bool
}

// Joining reports whether some seed is being tried, or its table fetched.
func (n *Node) Joining() bool { return n.join.due != swim.Never || n.detector.Greeting() }

func (n *Node) welcomed(addr netip.AddrPort) {
	if n.join.due != swim.Never {
		return // one table at a time: a seed that is not in it will be greeted again
	}
	n.join.addr, n.join.seed, n.join.tries = addr, n.detector.Seed(addr), 0
	n.join.due = n.now
	n.syncer.Newcomer = !n.join.synced
	// A restored table already says whom to tell.
	if n.join.announced = n.table.Live() > 1; n.join.announced {
		n.detector.Announce()
	}
}

// fetchTable syncs with the seed, by stream and by datagram in turn, since either may be blocked.
func (n *Node) fetchTable() {
	j := &n.join
	if j.tries == fetchTries {
		j.due, n.syncer.Newcomer = swim.Never, false
		return
	}
	route := n.detector.Route(j.addr, anySize)
	if j.tries%2 == 1 {
		route.Via = swim.Datagram
	}
	j.tries++
	j.due = n.now + n.period
	n.syncer.Start(route, true)
}

// fetched ends the join once we know as many members as the seed does.
func (n *Node) fetched(from swim.ID, step *disseminate.Sync) {
	j := &n.join
	if j.due == swim.Never || from != j.seed {
		return
	}
	if len(step.Updates) > 0 {
		j.tries, j.due = j.tries%2, n.now+n.period
	}
	if n.table.Get(from) != nil && n.table.Live() >= step.Live {
		n.finishJoin()
	}
}

// agreed takes a peer's matching digest as proof that our table is whole.
func (n *Node) agreed() {
	if !n.join.synced || n.join.due != swim.Never {
		n.finishJoin()
	}
}

func (n *Node) finishJoin() {
	n.join.due, n.join.synced, n.syncer.Newcomer = swim.Never, true, false
	if !n.join.announced {
		n.detector.Announce()
	}
	n.driver.Synced()
}
