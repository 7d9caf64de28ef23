package replica

import (
	"context"
	"time"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/swim"
)

const (
	// Two differences more than settle apart, with no change here between them, start a sync.
	settle = 500 * time.Millisecond
	// announceAfter is how long after a change peers see its digest. An older one would look like a difference.
	announceAfter = 50 * time.Millisecond
	// busySync is how long digests may differ while changes keep coming.
	busySync = 30 * time.Second
	// futileFor is how long a sync that brought nothing is not repeated. The same digests may later mean other states.
	futileFor = 5 * time.Minute
	// maxOffers is how many more peers are asked to sync, once we are known to be ahead of their digest.
	maxOffers = 8
)

// comparer decides from digests when to sync. It belongs to keepSyncing.
type comparer struct {
	digest uint32
	// agreed is when our digest last was a peer's, and doubted when the one that we have now first was not.
	agreed, doubted time.Time
	// futile is the last pair of digests for which a sync brought nothing, and offered counts the offers made for it.
	futile      [2]uint32
	futileUntil time.Time
	offered     int
}

type peerDigest struct {
	peer   swim.ID
	digest uint32
	// offered says that the peer has synced with us, and still differs.
	offered bool
}

// Compare takes a peer's digest. It never blocks.
func (r *Replica) Compare(peer swim.ID, digest uint32) {
	chans.Offer(r.syncer.digests, peerDigest{peer: peer, digest: digest})
}

// announce brings the digest that peers see up to date, and returns it.
func (r *Replica) announce() uint32 {
	var digest uint32
	for _, part := range r.parts {
		digest = digest*31 + part.Digest()
	}
	if digest != r.comparer.digest {
		r.comparer.digest, r.comparer.doubted = digest, time.Time{}
		r.cluster.SetStateDigest(digest)
	}
	return digest
}

// compare syncs if a difference is more than a note on its way. A sync only pulls, and in a large
// cluster a peer may never meet us twice between changes. So one that lacks something is told to pull too.
func (r *Replica) compare(ctx context.Context, theirs peerDigest) {
	c, ours := &r.comparer, r.announce()
	switch {
	case theirs.digest == ours || theirs.digest == 0:
		c.agreed = time.Now()
		return
	case c.futile == [2]uint32{ours, theirs.digest} && time.Now().Before(c.futileUntil):
		if c.agreed = time.Now(); c.offered == maxOffers {
			return
		}
		c.offered++
	case !theirs.offered && !c.lasts():
		return
	default:
		if _, err := r.sync(ctx, theirs.peer); err != nil {
			return
		}
		if c.digest == ours {
			c.futile, c.futileUntil, c.offered = [2]uint32{ours, theirs.digest}, time.Now().Add(futileFor), 0
		}
	}
	if !theirs.offered && c.digest != theirs.digest {
		r.mail(theirs.peer, letter{Offer: c.digest})
	}
}

// lasts takes note of a difference, and reports whether it has gone on for long enough.
func (c *comparer) lasts() bool {
	if c.doubted.IsZero() {
		c.doubted = time.Now()
	}
	return time.Since(c.doubted) > settle || time.Since(c.agreed) > busySync
}
