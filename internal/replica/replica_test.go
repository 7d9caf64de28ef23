package replica

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/swimd/swimd/disseminate"
)

func TestAStartReplaysOnlyWhatNoCheckpointHas(t *testing.T) {
	inBubble(t, func(t *testing.T, n *network) {
		h := n.add().start()
		h.write("a")
		pass(saveAfter)
		h.write("b")
		restart := func(want int) {
			t.Helper()
			if h.start().want("a b"); h.words.followed != want {
				t.Fatalf("it replayed %d notes, want %d", h.words.followed, want)
			}
		}
		restart(1)
		restart(1)
		pass(saveAfter)
		restart(0)
	})
}

func TestANoteIsNotDroppedUntilItsEffectIsSaved(t *testing.T) {
	inBubble(t, func(t *testing.T, n *network) {
		h, full := n.add().start(), true
		wantFiles := func(want int) {
			t.Helper()
			if files, _ := filepath.Glob(filepath.Join(h.dir, "events-default", "*")); len(files) != want {
				t.Fatalf("the log is %v, want %d files", files, want)
			}
		}
		h.write("a")
		h.words.unsaved = append(h.words.unsaved, func(*bbolt.Tx) error {
			if full {
				return errors.New("the disk is full")
			}
			return nil
		})
		h.cut(0)
		h.cut(1)
		wantFiles(3)
		full = false
		h.write("b")
		wantFiles(2)
		h.start().want("a b")
	})
}

func TestANewMemberIsReadyOnlyWithAllOfAPeersStateOnItsDisk(t *testing.T) {
	inBubble(t, func(t *testing.T, n *network) {
		founder := n.add().start()
		founder.wantReady(true, false)
		founder.write("a b")
		n.limit(0)
		joiner := n.add().start()
		pass(time.Hour)
		if joiner.wantReady(false, true); n.sent() > 3600/2 {
			t.Errorf("it asked %d times in an hour", n.sent())
		}
		n.limit(maxRoom)
		pass(time.Minute)
		joiner.wantReady(true, false)

		n.limit(0)
		joiner.start().want("a b")
		joiner.wantReady(false, true)
		pass(patience)
		joiner.wantReady(true, false) // it has been up to date before
		n.limit(maxRoom)
		if pass(time.Minute); joiner.caughtUp != 1 {
			t.Errorf("it caught up %d times", joiner.caughtUp)
		}
	})
}

func TestWhatASyncBroughtOutlastsAnInstantCrash(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		a, b := n.add().start(), n.add().start()
		a.write("synced")
		ping(a, b, 3)
		n.limit(0)
		b.start().want("synced")
	})
}

func TestAPeerThatIsItselfBehindDoesNotEndTheWait(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		founder := n.add().start()
		founder.write("a")
		joiner, stuck := n.add(), n.add()
		stuck.start().fallBehindForGood()
		joiner.start() // it asks stuck first
		joiner.wantReady(true, false)
		joiner.want("a")
	})
}

// fallBehindForGood empties the host, and leaves it waiting for a sync that never starts.
func (h *host) fallBehindForGood() {
	clear(h.words.set)
	h.syncer.gaps.Add(1)
}

func TestMembersThatAllStartAtOnceBecomeReady(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		hosts := []*host{n.add(), n.add(), n.add()}
		for _, h := range hosts {
			h.start()
		}
		pass(5 * time.Second)
		for _, h := range hosts {
			h.wantReady(true, false)
		}
	})
}

func TestAGapInTheLogStartsASync(t *testing.T) {
	inBubble(t, func(t *testing.T, n *network) {
		a, b := n.add().start(), n.add().start()
		a.write("missed")
		n.limit(0)
		must(t, b.record(&disseminate.Record{Gap: &disseminate.Gap{}}))
		pass(0)
		b.wantReady(true, true)
		n.limit(maxRoom)
		pass(time.Second)
		b.wantReady(true, false)
		if b.want("missed"); b.caughtUp != 2 {
			t.Errorf("it caught up %d times", b.caughtUp)
		}
	})
}

func TestOnlyALastingDifferenceStartsASync(t *testing.T) {
	inBubble(t, func(t *testing.T, n *network) {
		a, b := n.add().start(), n.add().start()
		wantSilence := func(when string, during func()) {
			t.Helper()
			before := n.sent()
			if during(); n.sent() != before {
				t.Errorf("%d letters were sent %s", n.sent()-before, when)
			}
		}
		wantSilence("while each note was merely on its way", func() {
			for i := range 20 {
				a.write(fmt.Sprint(i))
				pass(announceEvery)
				ping(a, b, 1)
				b.write(fmt.Sprint(i))
				pass(announceEvery)
				ping(a, b, 1)
			}
		})
		a.write("x")
		b.write("y")
		ping(a, b, 4)
		b.want(a.words.String())
		wantSilence("between equal copies", func() { ping(a, b, 100) })
	})
}

func TestADifferenceIsFoundEvenWhileChangesKeepComing(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		a, b := n.add().start(), n.add().start()
		a.write("lost")
		for i := range int(busySync/time.Second) + 3 {
			a.write(fmt.Sprint(i))
			b.write(fmt.Sprint(i))
			pass(announceEvery)
			ping(a, b, 1)
		}
		b.want(a.words.String())
	})
}

func TestAnOfflineWriteReachesPeersThatEachMeetItsWriterOnce(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		writer, peers := n.add().start(), []*host{n.add().start(), n.add().start(), n.add().start(), n.add().start()}
		for _, h := range append(peers, writer) {
			h.write("old")
		}
		writer.write("offline")
		pass(time.Second)
		for _, peer := range peers {
			ping(writer, peer, 1)
		}
		for _, peer := range peers[1:] { // at the first it could still have been a note on its way
			peer.want("offline old")
		}
	})
}

func TestASyncThatBroughtNothingIsSeldomRepeated(t *testing.T) {
	inBubble(t, func(t *testing.T, n *network) {
		a, b := n.add().start(), n.add().start()
		before := n.sent()
		for range int(futileFor/time.Second) + 60 {
			a.Compare(b.id, 7) // as of a later release, with state of a kind that this one lacks
			pass(time.Second)
		}
		if letters := n.sent() - before; letters != 2*(3+maxOffers) {
			t.Errorf("%d letters were sent, want two requests, each with its answer and its offers", letters)
		}
	})
}

func TestPagesShrinkUntilTheyGetThrough(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		a := n.add().start()
		for i := range 50 {
			a.write(fmt.Sprintf("%0300d", i))
		}
		n.limit(1200)
		b := n.add().start()
		pass(time.Minute)
		b.wantReady(true, false)
		b.want(a.words.String())
	})
}

func TestACrowdOfNewcomersWaitsForTheOneMemberThatHasTheState(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		founder := n.add().start()
		founder.write("a")
		founder.words.slow = time.Second // longer than a first request waits
		var crowd []*host
		for range 8 {
			crowd = append(crowd, n.add())
		}
		for _, h := range crowd {
			h.start()
		}
		for range 600 {
			pass(100 * time.Millisecond)
			for _, h := range crowd {
				if !h.Behind() {
					h.want("a")
				}
			}
		}
		for _, h := range crowd {
			h.wantReady(true, false)
		}
	})
}
