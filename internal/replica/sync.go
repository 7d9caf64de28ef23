package replica

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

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
	// patience is how long a member that has been up to date before waits to become so again.
	patience = 5 * time.Second
	// behindPeers is how many syncs with peers that are themselves behind count as one with a peer that is not.
	behindPeers = 3
	// maxFailures bounds how much earlier failures lengthen the wait for a page.
	maxFailures = 4
)

type syncer struct {
	asks, pages chan letter
	digests     chan peerDigest
	// needed has a token when a sync is due whatever the digests say.
	needed chan struct{}
	// changed has a token when the digest may be out of date.
	changed chan struct{}
	ready   chan struct{}
	// mending is held to change mended or close ready, which the end of patience does too.
	mending sync.Mutex
	// gaps counts the gaps in the log, the start being the first, and mended those that a sync has followed.
	gaps, mended atomic.Uint64
	caughtUp     func()

	// The rest belongs to keepSyncing.
	seq      uint32
	failures int
	digest   uint32
	// agreed is when our digest last was a peer's, and doubted when the one that we have now first was not.
	agreed, doubted time.Time
	// futile is the last pair of digests for which a sync brought nothing.
	futile      [2]uint32
	futileUntil time.Time
}

type peerDigest struct {
	peer   swim.ID
	digest uint32
}

func newSyncer() syncer {
	return syncer{
		asks: make(chan letter, waitingLetters), pages: make(chan letter, waitingLetters), digests: make(chan peerDigest, 1),
		needed: make(chan struct{}, 1), changed: make(chan struct{}, 1), ready: make(chan struct{}),
		caughtUp: func() {}, seq: rand.Uint32(), agreed: time.Now(),
	}
}

// Ready is closed once what this copy lacks can be taken not to exist: after the
// first sync, or with no peer to ask. A copy that has been so in an earlier run waits only a few seconds.
func (r *Replica) Ready() <-chan struct{} { return r.syncer.ready }

// Behind reports whether a sync is awaited, after the start or a gap in the log.
func (r *Replica) Behind() bool {
	return r.syncer.mended.Load() != r.syncer.gaps.Load()+1
}

// OnCaughtUp names the function that is called when Behind turns false. It must come before Start.
func (r *Replica) OnCaughtUp(caughtUp func()) { r.syncer.caughtUp = caughtUp }

func (r *Replica) fallBehind() {
	r.syncer.gaps.Add(1)
	signal(r.syncer.needed)
}

// Compare takes a peer's digest. It never blocks.
func (r *Replica) Compare(peer swim.ID, digest uint32) {
	select {
	case r.syncer.digests <- peerDigest{peer, digest}:
	default:
	}
}

func (r *Replica) keepSyncing(ctx context.Context) {
	s := &r.syncer
	r.announce()
	signal(s.needed)
	changed, outdated := s.changed, (<-chan time.Time)(nil)
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
			changed, outdated = nil, time.After(announceAfter)
		case <-outdated:
			changed, outdated = s.changed, nil
			r.announce()
		case <-s.needed:
			r.catchUp(ctx)
		case theirs := <-s.digests:
			if r.differs(theirs.digest) {
				before := s.digest
				if _, err := r.sync(ctx, theirs.peer); err == nil && s.digest == before {
					s.futile, s.futileUntil = [2]uint32{before, theirs.digest}, time.Now().Add(futileFor)
				}
			}
		}
	}
}

// announce brings the digest that peers see up to date, and returns it.
func (r *Replica) announce() uint32 {
	var digest uint32
	for _, part := range r.parts {
		digest = digest*31 + part.Digest()
	}
	if digest != r.syncer.digest {
		r.syncer.digest, r.syncer.doubted = digest, time.Time{}
		r.cluster.SetStateDigest(digest)
	}
	return digest
}

// differs reports whether a difference is more than a note on its way.
func (r *Replica) differs(theirs uint32) bool {
	s, ours := &r.syncer, r.announce()
	if theirs == ours || theirs == 0 || s.futile == [2]uint32{ours, theirs} && time.Now().Before(s.futileUntil) {
		s.agreed = time.Now()
		return false
	}
	if s.doubted.IsZero() {
		s.doubted = time.Now()
	}
	return time.Since(s.doubted) > settle || time.Since(s.agreed) > busySync
}

// catchUp syncs with one peer after another until one has answered that is not itself behind.
func (r *Replica) catchUp(ctx context.Context) {
	s := &r.syncer
	gaps := s.gaps.Load()
	if r.saver.everSynced() {
		defer time.AfterFunc(patience, func() { r.mend(gaps) }).Stop()
	}
	select {
	case <-r.cluster.Synced():
	case <-ctx.Done():
	}
	for answers := 0; answers < behindPeers && ctx.Err() == nil; {
		peer, found := r.cluster.AnyPeer()
		if !found {
			break
		}
		behind, err := r.sync(ctx, peer)
		if err != nil {
			pause(ctx, firstWait)
		} else if answers++; !behind {
			break
		}
	}
	if ctx.Err() == nil {
		r.mend(gaps)
	}
}

// mend ends the wait that began after this many gaps, unless it or a later one has ended.
func (r *Replica) mend(gaps uint64) {
	s := &r.syncer
	s.mending.Lock()
	defer s.mending.Unlock()
	before := s.mended.Load()
	if before > gaps {
		return
	}
	if s.mended.Store(gaps + 1); before == 0 {
		close(s.ready)
	}
	if r.saver.markSynced() {
		signal(r.saver.now)
	}
	if !r.Behind() {
		s.caughtUp()
	}
}

// sync takes in whatever a peer has that this member lacks, and reports whether that peer is behind.
func (r *Replica) sync(ctx context.Context, peer swim.ID) (behind bool, err error) {
	s := &r.syncer
	s.agreed, s.doubted = time.Now(), time.Time{}
	defer r.announce()
	for _, part := range r.parts {
		pages, partBehind, err := r.fetch(ctx, peer, part)
		if err == nil && len(pages) > 0 {
			err = r.merge(part, pages)
		}
		if err != nil {
			s.failures = min(s.failures+1, maxFailures)
			r.log.Debug("a sync with a peer failed, and will be tried again", "of", part.Topic(), "err", err)
			return false, err
		}
		behind = behind || partBehind
	}
	s.failures = 0
	return behind, nil
}

func (r *Replica) merge(part Part, pages [][]byte) error {
	r.merging.Lock()
	defer r.merging.Unlock()
	err := part.Merge(pages)
	if err == nil && r.Save() != nil {
		signal(r.saver.soon) // status shows the error
	}
	return err
}

func pause(ctx context.Context, wait time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
}
