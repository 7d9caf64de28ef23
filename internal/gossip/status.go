package gossip

import (
	"fmt"
	"slices"

	"github.com/swimd/swimd/swim"
)

// Status is the protocol's account of itself.
type Status struct {
	Lamport     uint64
	Generation  uint64
	Incarnation uint64
	// Health is Lifeguard's score, from 0 (well) to 8.
	Health int
	// Problems has a sentence for each seed that cannot be joined, faulty path and rejected sender, and for a failing disk.
	Problems                 []string
	BytesSent, BytesReceived uint64
}

// Status returns the state of the protocol now.
func (d *Driver) Status() (status Status) {
	d.call(func() {
		self := d.node.Table().Self()
		status = Status{Lamport: d.node.Lamport(), Generation: self.Run.Generation, Incarnation: self.State.Incarnation, Health: d.node.Detector().Health()}
		if d.node.Table().Live() == 1 {
			for _, err := range d.seeds.unresolved {
				status.Problems = append(status.Problems, err.Error())
			}
			for _, failure := range d.seeds.failures {
				status.Problems = append(status.Problems, "cannot join: "+failure.err.Error())
			}
		}
		status.Problems = append(status.Problems, d.pathProblems()...)
		if err := d.node.EventCounts().LogFault; err != nil {
			status.Problems = append(status.Problems, "publishing is refused, and events from peers wait, until the disk takes writes again: "+err.Error())
		}
	})
	status.Problems = append(status.Problems, d.rejects.problems()...)
	status.BytesSent, status.BytesReceived = d.transport.Bytes()
	return status
}

func (d *Driver) pathProblems() (sentences []string) {
	members := d.node.Table().All()
	for _, problem := range d.node.Detector().Problems() {
		i := slices.IndexFunc(members, func(m *swim.Member) bool { return m.Addr == problem.Addr && m.State.Status == swim.Alive })
		if i < 0 {
			continue
		}
		peer := fmt.Sprintf("%s (%s)", members[i].Name, problem.Addr.Addr())
		var sentence string
		switch port := problem.Addr.Port(); problem.Fault {
		case swim.DatagramsLost:
			sentence = fmt.Sprintf("outbound UDP to %s on port %d is blocked, so TCP is used instead", peer, port)
		case swim.RepliesLost:
			sentence = fmt.Sprintf("inbound UDP from %s to port %d is blocked, so TCP is used instead", peer, d.addr.Port())
		case swim.LargeDatagramsLost:
			sentence = fmt.Sprintf("outbound UDP datagrams of %d bytes to %s on port %d are dropped, so large messages use TCP: lower the datagram size",
				d.config.MaxDatagram, peer, port)
		case swim.TCPBlocked:
			sentence = fmt.Sprintf("outbound TCP to %s on port %d is blocked, so UDP is used instead and a crash takes longer to notice", peer, port)
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}
