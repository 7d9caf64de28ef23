package membership

import (
	"math/rand/v2"
	"time"
)

// Cluster is one side of a race. Each method that acts on a member tells the
// board at the last moment before it acts.
type Cluster interface {
	// Now reads the clock that the board uses.
	Now() time.Duration
	// Wait lets time pass. It returns false, at once, if the race has been abandoned.
	Wait(time.Duration) bool
	// Kill ends a member's process and leaves its host up.
	Kill(member int)
	// Cut silently drops everything to and from a member's host.
	Cut(member int)
	// Replace ends a member that was killed or cut off, and starts it again.
	Replace(member int)
	// Retag changes a member's tag.
	Retag(member int)
	// BytesSent is the sum over all members so far, with headers.
	BytesSent() int64
}

// Trials measures one cluster.
type Trials struct {
	Cluster Cluster
	Board   *Board
	// Patience bounds each wait for the views to be right.
	Patience time.Duration

	victims []int
}

// Victim returns every member in turn, in a random order.
func (t *Trials) Victim() int {
	if len(t.victims) == 0 {
		t.victims = rand.Perm(t.Board.Size())
	}
	victim := t.victims[0]
	t.victims = t.victims[1:]
	return victim
}

// Pause lets earlier gossip die down, and ends at a random phase of the probe period.
func (t *Trials) Pause() { t.Cluster.Wait(time.Second + rand.N(time.Second)) }

// Settle waits until every view is right, and returns the seconds since the
// board's clock was started. The board has the exact instant; this only polls it.
func (t *Trials) Settle() Figure {
	for {
		took, right := t.Board.Took()
		if right || took >= t.Patience || !t.Cluster.Wait(50*time.Millisecond) {
			return Figure{Value: took.Seconds(), GaveUp: !right}
		}
	}
}

// Detect times how long all other members take to report a victim of fault.
func (t *Trials) Detect(trials int, fault func(member int)) (times []Figure) {
	for range trials {
		t.Pause()
		victim := t.Victim()
		fault(victim)
		times = append(times, t.Settle())
		t.Cluster.Replace(victim)
		t.Settle()
	}
	return times
}

// Spread times how long a changed tag takes to reach all other members.
func (t *Trials) Spread(trials int) (times []Figure) {
	for range trials {
		t.Pause()
		t.Cluster.Retag(t.Victim())
		times = append(times, t.Settle())
	}
	return times
}

// Traffic returns the bytes that the average member sent while f ran, and how many seconds that was.
func (t *Trials) Traffic(f func()) (bytes, seconds float64) {
	start, before := t.Cluster.Now(), t.Cluster.BytesSent()
	f()
	return float64(t.Cluster.BytesSent()-before) / float64(t.Board.Size()), (t.Cluster.Now() - start).Seconds()
}

// Rate returns the bytes a second that the average member sends from now on.
func (t *Trials) Rate(window time.Duration) Figure {
	bytes, seconds := t.Traffic(func() { t.Cluster.Wait(window) })
	return Figure{Value: bytes / seconds}
}
