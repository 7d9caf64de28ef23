package replica

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

func TestANewMemberWhosePeersAreAllAwayWaitsForOne(t *testing.T) {
	for _, status := range []swim.Status{swim.Restarting, swim.Failed, swim.Left} {
		inBubble(t, func(t *testing.T, n *network) {
			founder := n.add().start()
			founder.write("a")
			founder.kill()
			joiners := []*host{n.add().start(), n.add().start()}
			founder.declare(status)
			pass(time.Hour)
			for _, h := range joiners {
				if h.wantReady(false, true); !strings.Contains(fmt.Sprint(h.Problems()), "swimd forget m0") {
					t.Errorf("its problems are %q", h.Problems())
				}
			}
			founder.start()
			pass(patience + time.Second)
			for _, h := range joiners {
				h.wantReady(true, false)
				if h.want("a"); h.Problems() != nil {
					t.Errorf("its problems are %q", h.Problems())
				}
			}
		})
	}
}

func TestANewMemberStopsWaitingForAPeerThatIsForgotten(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		founder := n.add().start()
		founder.kill()
		joiner := n.add().start()
		founder.declare(swim.Failed)
		pass(time.Minute)
		joiner.wantReady(false, true)
		founder.declare(swim.Removed)
		pass(0)
		joiner.wantReady(true, false)
	})
}

func TestAMemberThatIsAwayHoldsUpNewMembersThroughARestartButNoUpgradedOne(t *testing.T) {
	for _, upgraded := range []bool{true, false} {
		inBubble(t, func(_ *testing.T, n *network) {
			n.add().declare(swim.Failed)
			hosts := []*host{n.add(), n.add()}
			for _, h := range hosts {
				if upgraded {
					h.listed.Run.Generation++ // a run that left no checkpoint
				}
				h.start().start()
			}
			pass(patience)
			for _, h := range hosts {
				h.wantReady(upgraded, !upgraded)
			}
		})
	}
}

func TestACrowdThatWaitsForAMemberThatIsAwayGrowsQuiet(t *testing.T) {
	inBubble(t, func(t *testing.T, n *network) {
		const crowd = 12
		founder := n.add().start()
		founder.write("a")
		founder.kill()
		founder.declare(swim.Failed)
		for range crowd {
			n.add().start()
		}
		pass(10 * time.Minute)
		before := n.sent()
		pass(time.Hour)
		if each := (n.sent() - before) / crowd; each > 3600 {
			t.Errorf("each sent %d letters in an hour", each)
		}
		founder.start()
		pass(time.Second)
		for _, h := range n.hosts[1:] {
			h.wantReady(true, false)
			h.want("a")
		}
	})
}

func TestAPeerThatGoesInTheMidstOfASyncIsNotWaitedFor(t *testing.T) {
	for status, within := range map[swim.Status]time.Duration{swim.Failed: time.Second, swim.Suspect: 3 * time.Second} {
		inBubble(t, func(_ *testing.T, n *network) {
			a, b := n.add(), n.add()
			a.slow, a.pageBytes = 100*time.Millisecond, 1
			for _, h := range []*host{a.start(), b.start()} {
				h.write("a b c")
			}
			pass(patience)
			joiner := n.add().start() // it asks a first
			pass(150 * time.Millisecond)
			a.kill()
			a.declare(status)
			pass(within)
			joiner.want("a b c")
		})
	}
}

func TestAPeerThatNeverAnswersDoesNotShutOutTheOthers(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		a, b, mute := n.add(), n.add(), n.add()
		for _, h := range n.hosts {
			h.start()
		}
		pass(patience)
		n.lose(func(from, _ *host) bool { return from == mute })
		a.kill()
		b.start()
		a.start() // each finds the other catching up
		pass(time.Minute)
		b.write("x")
		ping(a, b, 4)
		a.want("x")
	})
}

func TestAGapDoesNotLeaveAMemberBehindWhileNobodyAnswers(t *testing.T) {
	inBubble(t, func(t *testing.T, n *network) {
		n.add().start()
		h := n.add().start()
		n.limit(0)
		for range 2 {
			must(t, h.record(&disseminate.Record{Gap: &disseminate.Gap{}}))
			pass(2 * patience)
			h.wantReady(true, false)
		}
	})
}

func TestAnOfferOutranksASyncThatBroughtNothing(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *network) {
		a, restored, b := n.add().start(), n.add().start(), n.add().start()
		for _, h := range n.hosts {
			h.write("old")
		}
		b.write("new")
		pass(time.Second)
		for range 2 {
			a.Compare(restored.id, b.announced()) // it had that too, until its disk was put back
			pass(time.Second)
		}
		ping(a, b, 4)
		a.want("new old")
	})
}

// No note brings what one side of a partition wrote once retention has dropped it.
func TestTwoSidesThatEachAgreeWithinThemselvesMeetWhileChangesKeepComing(t *testing.T) {
	for gap, within := range map[bool]time.Duration{true: 4 * time.Second, false: busySync + 4*time.Second} {
		inBubble(t, func(t *testing.T, n *network) {
			a, b, c, d := n.add().start(), n.add().start(), n.add().start(), n.add().start()
			pass(time.Hour)
			c.write("missed")
			d.write("missed")
			if gap {
				a.asked = 0 // it asks b
				must(t, a.record(&disseminate.Record{Gap: &disseminate.Gap{}}))
			}
			for i := range int(within / time.Second) {
				for _, h := range n.hosts {
					h.write(fmt.Sprint(i))
				}
				pass(announceEvery)
				pairs := [][4]*host{{a, b, c, d}, {a, c, b, d}}[i%2]
				meet(pairs[0], pairs[1])
				ping(pairs[2], pairs[3], 1)
			}
			a.want(c.words.String())
		})
	}
}

// No note spreads here, so syncs alone must bring each write to all.
func TestMembersAgreeWithinAFewPeriodsOfTheLastFault(t *testing.T) {
	const ticksPerPeriod = 10
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *network) {
				random, losses := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
				for range 3 + random.IntN(2) {
					h := n.add()
					h.slow, h.pageBytes = time.Duration(random.IntN(40))*time.Millisecond, 40
				}
				// In every other run, two hosts never hear each other, so that what one has must pass through a third.
				apart, periods := between(n.hosts[0], n.hosts[seed%2]), []int{7, 14}[seed%2]
				var ticks int
				tick := func() {
					// Each period folds the ring at another point, as probing does.
					if ticks++; ticks%ticksPerPeriod == 0 {
						for i, a := range n.hosts {
							if b := n.hosts[(ticks/ticksPerPeriod+len(n.hosts)-i)%len(n.hosts)]; a != b && a.running && b.running && !apart(a, b) {
								a.Compare(b.id, b.announced())
							}
						}
					}
					pass(time.Second / ticksPerPeriod)
				}
				all := &words{set: map[string]bool{}}
				for range 2 + random.IntN(4) {
					loss := []int{0, 30, 100}[random.IntN(3)]
					n.lose(func(from, to *host) bool { return apart(from, to) || losses.IntN(100) < loss })
					for range random.IntN(10 * ticksPerPeriod) {
						switch h, luck := n.hosts[random.IntN(len(n.hosts))], random.IntN(30); {
						case !h.running && luck < 10, luck == 0:
							h.start()
						case !h.running:
							h.declare(swim.Failed)
						case luck == 1:
							h.kill()
						case luck == 2:
							must(t, h.record(&disseminate.Record{Gap: &disseminate.Gap{}}))
						case luck < 8:
							h.write(fmt.Sprint(ticks))
							all.add(fmt.Append(nil, ticks))
						}
						tick()
					}
				}
				n.lose(apart)
				for _, h := range n.hosts {
					if !h.running {
						h.start()
					}
				}
				for range periods * ticksPerPeriod {
					tick()
				}
				for _, h := range n.hosts {
					h.want(all.String())
					h.wantReady(true, false)
				}
			})
		})
	}
}
