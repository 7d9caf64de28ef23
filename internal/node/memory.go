package node

import (
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

// freshTablePeriods is how long after a restart notice the saved table is still worth serving.
const freshTablePeriods = 60

// Memory is what one run leaves for the next. Losing it costs only time.
type Memory struct {
	Generation uint64         `cbor:"1,keyasint"`
	Lamport    uint64         `cbor:"2,keyasint"`
	Contacts   []swim.Contact `cbor:"3,keyasint,omitempty"`
	// Members is the whole table, kept only after a restart notice.
	Members []*swim.Member `cbor:"4,keyasint,omitempty"`
}

// Memory returns what to save now.
func (n *Node) Memory(now swim.Time) Memory {
	self := n.table.Self()
	memory := Memory{Generation: self.Run.Generation, Lamport: n.Lamport(), Contacts: n.detector.Contacts()}
	if self.State.Status == swim.Restarting && (n.join.synced || n.join.restored) {
		for _, m := range n.table.All() {
			memory.Members = append(memory.Members, (*swim.Member)(n.table.Update(now, m, swim.Version{})))
		}
	}
	return memory
}

// Valid reports whether a decoded memory is safe to start from.
func (m Memory) Valid() bool {
	return !slices.ContainsFunc(m.Members, func(m *swim.Member) bool {
		return !(*swim.Update)(m).Valid() || !(*swim.Update)(m).Whole()
	})
}

// After returns the memory as it stands after the agent has been down for a time.
func (m Memory) After(down time.Duration, timing swim.Timing) Memory {
	members := m.Members
	m.Members = nil
	if down < 0 || down > freshTablePeriods*timing.ProbePeriod {
		return m
	}
	for _, member := range members {
		if !member.State.Status.Live() {
			aged := *member
			aged.Age += down
			member = &aged
		}
		m.Members = append(m.Members, member)
	}
	return m
}

func (n *Node) restore(members []*swim.Member) {
	for _, m := range members {
		n.clock.WitnessUpdate((*swim.Update)(m))
	}
	n.join.loading = true
	n.detector.Restore(members)
	n.join.loading, n.join.restored = false, true
}

// Settle makes the node a long-standing member of a cluster with these
// records, with no traffic. Simulations use it to start converged.
func (n *Node) Settle(now swim.Time, members []*swim.Member) {
	n.Do(now, func(d *swim.Detector) {
		n.restore(members)
		n.join.loading = true
		d.Admit()
		n.join = join{due: swim.Never, announced: true, synced: true}
	})
}
