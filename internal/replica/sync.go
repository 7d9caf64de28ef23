package replica

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/wait"
	"github.com/swimd/swimd/swim"
)

const (
	// patience is how long a member that has been up to date before waits to become so again.
	patience = 5 * time.Second
	// behindPeers is how many syncs with peers that are themselves catching up count as one with a peer that is not.
	// Newcomers count for nothing, or a crowd of them would take each other's emptiness for the cluster's.
	behindPeers = 3
	// maxFailures bounds how much earlier failures lengthen the wait for a page.
	maxFailures = 4
)

type syncer struct {
	asks, pages chan letter
	digests     chan peerDigest
	// needed has a token when a sync is due whatever the digests say.
	needed chan struct{}
	// outdated yields a little after a change. A timer wakes no goroutine while subscribers are being told.
	outdated *time.Timer
	changed  atomic.Bool
	ready    chan struct{}
	// mending is held to change mended or close ready, which the end of patience does too.
	mending sync.Mutex
	// gaps counts the gaps in the log, the start being the first, and mended those that a sync has followed.
	gaps, mended atomic.Uint64
	caughtUp     func()

	// The rest belongs to keepSyncing.
	seq      uint32
	failures int
}

func newSyncer() syncer {
	return syncer{
		asks: make(chan letter, waitingLetters), pages: make(chan letter, waitingLetters), digests: make(chan peerDigest, 1),
		needed: make(chan struct{}, 1), outdated: time.NewTimer(announceAfter), ready: make(chan struct{}),
		caughtUp: func() {}, seq: rand.Uint32(),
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
	chans.Signal(r.syncer.needed)
}

func (r *Replica) keepSyncing(ctx context.Context) {
	s := &r.syncer
	r.announce()
	chans.Signal(s.needed)
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.outdated.C:
			s.changed.Store(false)
			r.announce()
		case <-s.needed:
			r.catchUp(ctx)
		case theirs := <-s.digests:
			r.compare(ctx, theirs)
		}
	}
}

// catchUp syncs with one peer after another until one has answered that is not itself behind, or all have.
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
	for answered, partly := map[swim.ID]bool{}, 0; partly < behindPeers && ctx.Err() == nil; {
		peer, found := r.cluster.AnyPeer(answered)
		if !found {
			break
		}
		theirs, err := r.sync(ctx, peer)
		if err != nil {
			_ = wait.For(ctx, firstWait) // the loop looks at the context
		} else if theirs == upToDate {
			break
		} else if answered[peer] = true; theirs == catchingUp {
			partly++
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
	// This comes first, so that a member which has been ready is so again after a crash, even alone.
	if r.saver.markSynced() && r.Save() != nil {
		chans.Signal(r.saver.soon)
	}
	if s.mended.Store(gaps + 1); before == 0 {
		close(s.ready)
	}
	if !r.Behind() {
		s.caughtUp()
	}
}

// sync takes in whatever a peer has that this member lacks, and returns that peer's standing.
func (r *Replica) sync(ctx context.Context, peer swim.ID) (worst standing, _ error) {
	s := &r.syncer
	r.comparer.agreed, r.comparer.doubted = time.Now(), time.Time{}
	defer r.announce()
	for _, part := range r.parts {
		pages, theirs, err := r.fetch(ctx, peer, part)
		if err == nil && len(pages) > 0 {
			err = r.merge(part, pages)
		}
		if err != nil {
			s.failures = min(s.failures+1, maxFailures)
			r.log.Debug("a sync with a peer failed, and will be tried again", "of", part.Topic(), "err", err)
			return 0, err
		}
		worst = max(worst, theirs)
	}
	s.failures = 0
	return worst, nil
}

func (r *Replica) merge(part Part, pages [][]byte) error {
	r.merging.Lock()
	defer r.merging.Unlock()
	err := part.Merge(pages)
	if err == nil && r.Save() != nil {
		chans.Signal(r.saver.soon) // status shows the error
	}
	return err
}
