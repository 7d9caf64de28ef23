package replica

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// A page that does not arrive is asked for again at an eighth of the size, in case size is what lost it.
	maxRoom, minRoom = 1 << 20, 512
	// The first wait for a page is firstWait, and each next one twice as long, until the peer would drop the request anyway.
	firstWait, longestWait = 250 * time.Millisecond, staleAfter
	// A peer is given up sooner if it has not answered at all.
	firstPageTries, laterPageTries = 2, 6
	// maxExtraTries bounds how much late answers lengthen the wait for a page.
	maxExtraTries = 5
)

var (
	errNoAnswer = errors.New("it did not answer")
	errGone     = errors.New("it has stopped or restarted")
)

// fetcher asks peers for pages. But for its channel, it belongs to keepSyncing.
type fetcher struct {
	pages chan letter
	seq   uint32
	// room is what the next request asks for. It outlasts a failed sync, so a short wait still gets it small enough.
	room int
	// abandoned is the last requests that were given up. An answer to one adds to extraTries, and silence
	// does not: a slow peer is worth waiting for, but one that cannot answer must not keep us from the others.
	abandoned  []uint32
	extraTries int
}

func newFetcher() fetcher {
	return fetcher{pages: make(chan letter, waitingLetters), seq: rand.Uint32(), room: maxRoom}
}

// reset forgets the troubles of earlier syncs.
func (f *fetcher) reset() { f.room, f.abandoned, f.extraTries = maxRoom, nil, 0 }

// fetch returns the pages that one run of a peer has for a part, and its worst standing meanwhile.
func (r *Replica) fetch(ctx context.Context, peer swim.ID, part Part) (pages [][]byte, worst standing, _ error) {
	f, run := &r.fetcher, r.roster.get(peer).run
	request := &ask{Topic: part.Topic(), Summary: part.Summary()}
	for tries := firstPageTries; ; tries = laterPageTries {
		p, err := r.request(ctx, peer, run, request, tries)
		if err != nil {
			return nil, 0, err
		}
		if worst = max(worst, p.Standing); len(p.Body) > 0 {
			pages = append(pages, p.Body)
		}
		if len(p.Next) == 0 {
			return pages, worst, nil
		}
		request.Cursor, f.room = p.Next, min(f.room+f.room/4, maxRoom)
	}
}

// request takes a late answer too, since all its tries have one number.
func (r *Replica) request(ctx context.Context, peer swim.ID, run swim.Run, request *ask, tries int) (*page, error) {
	f := &r.fetcher
	f.seq++
	for try := 0; r.worthAsking(peer, try, tries); try++ {
		request.Room = f.room
		r.mail(peer, letter{Seq: f.seq, Ask: request})
		if p, err := r.await(ctx, peer, run, min(firstWait<<try, longestWait)); !errors.Is(err, errNoAnswer) {
			return p, err
		}
		f.room = max(f.room/8, minRoom)
	}
	f.abandoned = append(f.abandoned[max(len(f.abandoned)-waitingLetters, 0):], f.seq)
	return nil, errNoAnswer
}

// worthAsking gives a suspect no more tries than a peer that has not answered yet. It may be stopped, and that verdict takes long.
func (r *Replica) worthAsking(peer swim.ID, try, tries int) bool {
	if r.roster.get(peer).status == swim.Suspect {
		tries = firstPageTries
	}
	return try < tries+r.fetcher.extraTries
}

// await waits for the answer to the latest request, as long as that run of the peer is there to give it.
func (r *Replica) await(ctx context.Context, peer swim.ID, run swim.Run, wait time.Duration) (*page, error) {
	f := &r.fetcher
	for timeout := time.After(wait); ; {
		if now := r.roster.get(peer); now.run != run || !now.status.Live() {
			return nil, errGone
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-timeout:
			return nil, errNoAnswer
		case <-r.roster.changed:
		case l := <-f.pages:
			if l.from == peer && l.Seq == f.seq {
				return l.Page, nil
			}
			if slices.Contains(f.abandoned, l.Seq) {
				f.extraTries = min(f.extraTries+1, maxExtraTries)
			}
		}
	}
}
