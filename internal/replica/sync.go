package replica

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/swim"
)

const (
	// patience is how long a member that has been up to date before waits to become so again.
	patience = 5 * time.Second
	// behindPeers is how many syncs with peers that are themselves catching up count as one with a peer that is not.
	// Newcomers count for nothing, or a crowd of them would take each other's emptiness for the cluster's.
	behindPeers = 3
)

type syncer struct {
	asks    chan letter
	digests chan peerDigest
	// needed has a token when a sync is due whatever the digests say.
	needed chan struct{}
	ready  chan struct{}
	// mending is held to change mended or close ready, which the end of patience does too.
	mending sync.Mutex
	// gaps counts the gaps in the log, the start being the first, and mended those that a sync has followed.
	gaps, mended atomic.Uint64
	caughtUp     func()
	// stranded says that only members that are away can end a new member's wait.
	stranded atomic.Bool
}

func newSyncer() syncer {
	return syncer{
		asks: make(chan letter, waitingLetters), digests: make(chan peerDigest, 1),
		needed: make(chan struct{}, 1), ready: make(chan struct{}),
		caughtUp: func() {},
	}
}

// Ready is closed once what this copy lacks can be taken not to exist: after the
// first sync, or with no other member listed. A copy that has been so in an earlier run waits only a few seconds.
func (r *Replica) Ready() <-chan struct{} { return r.syncer.ready }

// Behind reports whether a sync is awaited, after the start or a gap in the log.
func (r *Replica) Behind() bool {
	return r.syncer.mended.Load() != r.syncer.gaps.Load()+1
}

// OnCaughtUp names the function that is called when Behind turns false. It must come before Start.
func (r *Replica) OnCaughtUp(caughtUp func()) { r.syncer.caughtUp = caughtUp }

// Problems has a sentence if a new member waits for others that are away.
func (r *Replica) Problems() []string {
	if !r.syncer.stranded.Load() {
		return nil
	}
	away := r.roster.away()
	if len(away) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("this agent has not had the cluster's values and groups yet, and the members that may hold them are away (%d in all): "+
		"start one, or do without what they hold by forgetting each, as with `swimd forget %s`", len(away), slices.Min(away))}
}

func (r *Replica) fallBehind() {
	r.syncer.gaps.Add(1)
	chans.Signal(r.syncer.needed)
}

func (r *Replica) keepSyncing(ctx context.Context) {
	s := &r.syncer
	r.refresh()
	chans.Signal(s.needed)
	// While rounds of catching up fail, the next is due after a pause, or when the members change.
	var (
		gaps  uint64
		pause time.Duration
		retry <-chan time.Time
		moved <-chan struct{}
	)
	for {
		select {
		case <-ctx.Done():
			return
		case theirs := <-s.digests:
			r.compare(ctx, theirs)
			continue
		case <-s.needed:
			gaps, pause = s.gaps.Load(), firstWait
			r.beginWait(ctx, gaps)
		case <-retry:
		case <-moved:
		}
		if retry, moved = nil, nil; r.catchUp(ctx, gaps) {
			r.mend(ctx, gaps)
		} else {
			pause = min(pause, r.longestPause())
			retry, moved, pause = time.After(pause), r.roster.changed, 2*pause
		}
	}
}

// longestPause grows with the cluster for a stranded member, since each of its rounds asks all, and all are stranded too.
func (r *Replica) longestPause() time.Duration {
	if r.syncer.stranded.Load() {
		return longestWait * time.Duration(max(r.roster.count(), 1))
	}
	return longestWait
}

// beginWait starts the patience of a member that has some, and returns once there are peers to choose from.
func (r *Replica) beginWait(ctx context.Context, gaps uint64) {
	if r.saver.everSynced() {
		time.AfterFunc(patience, func() { r.mend(ctx, gaps) })
	}
	select {
	case <-r.cluster.Synced():
	case <-ctx.Done():
	}
	r.comparer.fellBehind = time.Now()
}

// catchUp is one round, which asks each peer at most once. It succeeds if one answers that is
// not itself behind, or all do. The next round asks them all anew, since they may have caught up.
func (r *Replica) catchUp(ctx context.Context, gaps uint64) (done bool) {
	s := &r.syncer
	asked, silent, partly := map[swim.ID]bool{}, false, 0
	defer func() { s.stranded.Store(!done && !silent) }()
	for partly < behindPeers {
		peer, found := r.cluster.AnyPeer(asked)
		if !found {
			// A new member has only its peers' word. If none of those present has any, one that is away may hold it all.
			return !silent && (partly > 0 || r.saver.everSynced() || !r.roster.hasPeerBeyond(asked))
		}
		asked[peer] = true
		switch theirs, err := r.sync(ctx, peer); {
		case err != nil:
			if silent = true; ctx.Err() != nil || s.gaps.Load() != gaps {
				return false // a later gap needs its own patience
			}
		case theirs == upToDate:
			return true
		case theirs == catchingUp:
			partly++
		}
	}
	return true
}

// mend ends the wait that began after this many gaps, unless it or a later one has ended.
func (r *Replica) mend(ctx context.Context, gaps uint64) {
	s := &r.syncer
	s.mending.Lock()
	defer s.mending.Unlock()
	before := s.mended.Load()
	if before > gaps || ctx.Err() != nil {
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
	defer r.refresh()
	for _, part := range r.parts {
		pages, theirs, err := r.fetch(ctx, peer, part)
		if err == nil && len(pages) > 0 {
			err = r.merge(part, pages)
		}
		if err != nil {
			r.log.Debug("a sync with a peer failed, and will be tried again", "of", part.Topic(), "err", err)
			return 0, err
		}
		worst = max(worst, theirs)
	}
	r.comparer.doubted, r.comparer.streak = time.Time{}, streak{}
	if worst != newcomer { // which has next to nothing to send, and so is always quick
		r.fetcher.reset()
	}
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
