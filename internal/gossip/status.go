package gossip

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// Status is the protocol's account of itself.
type Status struct {
	Lamport     uint64
	Generation  uint64
	Incarnation uint64
	// Health is Lifeguard's score, from 0 (well) to 8.
	Health int
	// Problems has a sentence for each seed that cannot be joined, faulty path and rejected sender.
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

const (
	maxRejects = 16
	// rejectMemory is how long a rejected sender is remembered after its last try.
	rejectMemory = 10 * time.Minute
)

// rejects counts what the transport turned away, so that each sender and cause is logged once.
type rejects struct {
	mu   sync.Mutex
	seen []reject
	// total counts every rejection, and unlisted those whose sender found seen full.
	total, unlisted uint64
}

type reject struct {
	from     netip.Addr
	wrongKey bool
	cause    string
	count    int
	last     time.Time
}

// Rejected counts the datagrams and connections that were not authentic.
func (d *Driver) Rejected() uint64 {
	d.rejects.mu.Lock()
	defer d.rejects.mu.Unlock()
	return d.rejects.total
}

func (r *rejects) add(log *slog.Logger, from netip.Addr, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wrongKey := errors.Is(err, wire.ErrNotOurs)
	r.total++
	r.forgetOld()
	i := slices.IndexFunc(r.seen, func(seen reject) bool { return seen.from == from && seen.wrongKey == wrongKey })
	if i < 0 {
		if len(r.seen) == maxRejects {
			if r.unlisted++; r.unlisted == 1 {
				log.Warn("rejected gossip from many more senders; they are only counted")
			}
			return
		}
		cause := err.Error()
		if wrongKey {
			cause = "it most likely has a different key or cluster name"
		}
		log.Warn("rejected gossip; repeats are only counted", "from", from, "cause", cause)
		i, r.seen = len(r.seen), append(r.seen, reject{from: from, wrongKey: wrongKey, cause: cause})
	}
	r.seen[i].count++
	r.seen[i].last = time.Now()
}

func (r *rejects) forgetOld() {
	r.seen = slices.DeleteFunc(r.seen, func(seen reject) bool { return time.Since(seen.last) > rejectMemory })
	if len(r.seen) == 0 {
		r.unlisted = 0
	}
}

func (r *rejects) problems() (sentences []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetOld()
	for _, seen := range r.seen {
		sentences = append(sentences, fmt.Sprintf("rejected gossip from %s %d times: %s", seen.from, seen.count, seen.cause))
	}
	if r.unlisted > 0 {
		sentences = append(sentences, fmt.Sprintf("rejected gossip from other senders %d times", r.unlisted))
	}
	return sentences
}
