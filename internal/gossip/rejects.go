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
)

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
