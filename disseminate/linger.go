package disseminate

import (
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// Publishes less than burstGap apart are a burst. Its first ones leave at once;
	// later ones leave ever further apart, so that each hop handles many at a time.
	// Each departure costs every member some work, so a larger cluster waits longer.
	burstGap        = 100 * time.Millisecond
	lingerPerMember = 2 * time.Millisecond
	maxLinger       = 64 * time.Millisecond
	// lingerBytes are worth sending without waiting for more.
	lingerBytes = 64 << 10
)

// lingering holds our own batches back during a burst, so that they travel together.
type lingering struct {
	batches []datedBatch
	bytes   int
	// pause follows the last departure, and ends at notBefore.
	pause     time.Duration
	notBefore swim.Time
}

func (l *lingering) add(now swim.Time, b datedBatch, urgent bool) {
	l.batches = append(l.batches, b)
	l.bytes += b.batch.size()
	if urgent || l.bytes >= lingerBytes {
		l.notBefore = min(l.notBefore, now)
	}
}

// deadline returns when the batches may leave.
func (l *lingering) deadline() swim.Time {
	if len(l.batches) == 0 {
		return swim.Never
	}
	return l.notBefore
}

// release returns the batches if it is time for them to leave, in a cluster of this many members.
func (l *lingering) release(now swim.Time, members int) []datedBatch {
	if now < l.deadline() {
		return nil
	}
	var pause time.Duration
	if now-l.notBefore < burstGap {
		pause = min(max(2*l.pause, time.Millisecond), time.Duration(members)*lingerPerMember, maxLinger)
	}
	batches := l.batches
	*l = lingering{pause: pause, notBefore: now + pause}
	return batches
}
