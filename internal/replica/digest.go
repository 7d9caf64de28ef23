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
	// busySync is how long digests may keep differing while changes keep coming. It is less soon after a
	// start or a gap, since the sync that followed may have been with a peer that lacked the same.
	busySync = 30 * time.Second
	// calmAfter is how many equal digests in a row end a streak. One alone may be from a peer that lacks the same.
	calmAfter = 8
	// futileFor is how long a sync that brought nothing is not repeated. The same digests may later mean other states.
	futileFor = 5 * time.Minute
	// maxOffers is how many more peers are asked to sync, once we are known to be ahead of their digest.
	maxOffers = 8
)

// comparer decides from digests when to sync. It belongs to keepSyncing.
type comparer struct {
	digest uint32
	// doubted is when the digest that we have now first was not a peer's, and fellBehind the time of the start or the last gap.
	doubted, fellBehind time.Time
	streak              streak
	// futile is the last pair of digests for which a sync brought nothing, and offered counts the offers made for it.
	futile      [2]uint32
	futileUntil time.Time
	offered     int
}

// streak is differences that keep coming, whatever changes here meanwhile. The zero value is none.
type streak struct {
	// first is the peer that began it, and due the time from which it starts a sync.
	first swim.ID
	due   time.Time
	// calm counts the equal digests since the last difference.
	calm int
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

// refresh returns this member's digest, and starts its doubts afresh if that has changed.
func (r *Replica) refresh() uint32 {
	c := &r.comparer
	if digest := r.announce(); digest != c.digest {
		c.digest, c.doubted = digest, time.Time{}
	}
	return c.digest
}

// compare syncs if a difference is more than a note on its way. A sync only pulls, and in a large
// cluster a peer may never meet us twice between changes. So one that lacks something is told to pull too.
func (r *Replica) compare(ctx context.Context, theirs peerDigest) {
	c, ours := &r.comparer, r.refresh()
	futile := c.futile == [2]uint32{ours, theirs.digest} && time.Now().Before(c.futileUntil)
	switch {
	case theirs.digest == ours || theirs.digest == 0:
		c.agree(theirs.peer)
		return
	case futile && !theirs.offered:
		if c.agree(theirs.peer); c.offered == maxOffers {
			return
		}
		c.offered++
	case !theirs.offered && !c.lasts(theirs.peer):
		return
	default:
		if _, err := r.sync(ctx, theirs.peer); err != nil {
			return
		}
		if c.digest == ours && !futile { // or two that can never agree would renew each other's offers for ever
			c.futile, c.futileUntil, c.offered = [2]uint32{ours, theirs.digest}, time.Now().Add(futileFor), 0
		}
	}
	if !theirs.offered && c.digest != theirs.digest {
		r.mail(theirs.peer, letter{Offer: c.digest})
	}
}

func (c *comparer) agree(peer swim.ID) {
	if c.streak.calm++; c.streak.calm == calmAfter || c.streak.first == peer {
		c.streak = streak{}
	}
}

// lasts takes note of a difference, and reports whether it has gone on for long enough.
func (c *comparer) lasts(peer swim.ID) bool {
	now := time.Now()
	if c.doubted.IsZero() {
		c.doubted = now
	}
	if c.streak.calm = 0; c.streak.due.IsZero() {
		c.streak = streak{first: peer, due: now.Add(min(max(now.Sub(c.fellBehind), settle), busySync))}
	}
	return now.Sub(c.doubted) > settle || now.After(c.streak.due)
}
