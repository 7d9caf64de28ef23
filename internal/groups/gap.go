package groups

import (
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/idset"
)

// gap is events that are owed, and that this member can no longer have. It is
// delivered as an event with a key of its own is, and they are done once it is acknowledged.
type gap struct {
	ids    idset.Set
	reason api.GapReason
	missed []api.Missed
}

type gaps struct {
	// suspected asks for a look at what has been lost.
	suspected bool
	// damaged is what the disk has lost, as opposed to retention.
	damaged idset.Set
	// key has the one gap that is under way, or is nil.
	key *key
}

func (p *participant) damaged(span idset.Span) {
	if shared(span.Origin) {
		p.gaps.damaged.Add(span)
		p.gaps.suspected = true
	}
}

// blurLost bounds the memory of a group that nobody consumes. Its lost events alternate with other
// topics' for ever, so past a limit it owes all between the older ones. That only ever adds to a gap.
// The newer ones stay apart, since the gap that settles them may come from a member that has dropped less.
func (g *group) blurLost(lost idset.Set) {
	limit := g.all.room.lostRuns
	if owed := lost.Without(g.progress.Done); countSpans(owed) > limit {
		g.progress.Done, g.unsaved = g.progress.Done.Without(extents(olderHalf(owed))), true
	}
	if countSpans(g.overdue) > limit {
		g.overdue, g.unsaved = extents(g.overdue), true
	}
}

func countSpans(set idset.Set) (count int) {
	for range set.Spans() {
		count++
	}
	return count
}

// olderHalf returns the first half of each origin's spans.
func olderHalf(set idset.Set) (older idset.Set) {
	left := map[disseminate.Origin]int{}
	for span := range set.Spans() {
		left[span.Origin]++
	}
	for span := range set.Spans() {
		if left[span.Origin] -= 2; left[span.Origin] >= 0 {
			older.Add(span)
		}
	}
	return older
}

// extents returns one span for each origin, from its first id to its last.
func extents(set idset.Set) (filled idset.Set) {
	var extent idset.Span
	for span := range set.Spans() {
		if span.Origin != extent.Origin {
			filled.Add(extent)
			extent = span
		}
		extent.Last = span.Last
	}
	filled.Add(extent)
	return filled
}

// syncWait is how long a gap that is in doubt waits for a sync.
const syncWait = time.Minute

// doubtLost is for a member that hears late of a group's topics. Only its peers can tell whether what
// its log has dropped meanwhile was for the group, so its digest differs from theirs until it has synced.
func (g *group) doubtLost() {
	if !g.owed(g.all.origins.lost()).IsZero() {
		g.doubtedAt = time.Now()
		time.AfterFunc(syncWait, g.all.Review)
	}
}

// findGap waits for the gap before it, and for a consumer.
func (p *participant) findGap(now time.Time) {
	if p.gaps.key != nil || p.own.consumers() == 0 || p.own.Joining || now.Sub(p.doubtedAt) < syncWait {
		return
	}
	p.gaps.suspected, p.gaps.damaged = false, p.gaps.damaged.Without(p.progress.Done)
	lost := p.all.origins.lost()
	found := &gap{ids: p.owed(lost), reason: api.GapExpired}
	if found.ids.IsZero() {
		found.ids, found.reason = p.gaps.damaged.Clone(), api.GapDamaged
	}
	if found.ids.IsZero() {
		return
	}
	// One run for each origin: between its ends lie events of other topics, which nobody can tell apart any more.
	for span := range extents(found.ids).Spans() {
		last := idset.ID{Origin: span.Origin, Seq: span.Last}
		found.missed = append(found.missed, api.Missed{Origin: p.all.origins[span.Origin].Member, FirstSeq: span.First, LastSeq: last.Seq, LastID: last.String()})
	}
	found.ids.Union(lost) // the rest of it is done, which a member that has blurred it no longer knows
	p.serial++
	item := &event{id: idset.ID{Seq: p.serial}, gap: found}
	p.gaps.key, p.bytes = &key{queue: []*event{item}}, p.bytes+item.size()
	p.offerGap()
}

// offerGap drops the gap once it is done, here or elsewhere, or has nobody here to go to.
func (p *participant) offerGap() {
	k, seats := p.gaps.key, p.own.Seats
	if len(seats) == 0 {
		seats = p.own.Benched
	}
	if len(k.queue) > 0 && len(seats) > 0 && !p.done(k.queue[0]) {
		p.seated(int16(seats[0])).line(k)
		return
	}
	if len(k.queue) > 0 {
		p.pop(k)
	}
	p.gaps.key, p.gaps.suspected = nil, true
}

// done reports whether an item needs no delivery any more.
func (p *participant) done(e *event) bool {
	if e.gap != nil {
		return e.gap.ids.Without(p.progress.Done).IsZero()
	}
	return p.progress.Done.Has(e.id)
}
