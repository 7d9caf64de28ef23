package disseminate

import "slices"

// replay takes records from a peer's log. They are in causal order and complete
// from where our own log stood, so a predecessor still missing has expired.
// It reports whether any of them was news.
func (e *Events) replay(records []Record) bool {
	before := e.log.position
	var gap Gap
	var advanced []Origin
	for _, r := range records {
		b := r.Batch
		switch {
		case b == nil:
			for _, skip := range r.Gap.Skips {
				e.skip(&gap, skip, r.Gap.Lamport)
				advanced = append(advanced, skip.Last.Origin)
			}
			continue
		case r.Age > e.retention.Age:
			e.skip(&gap, Skip{Last: b.Last(), Member: b.Member, Age: r.Age}, b.lastStamp())
		case !e.log.accepted.covers(b.First):
			e.skip(&gap, Skip{Last: EventID{Origin: b.First.Origin, Seq: b.First.Seq - 1}, Member: b.Member, Age: r.Age}, b.Lamport)
			e.closeGap(&gap)
			e.deliver(b, e.logTime()-r.Age)
		}
		advanced = append(advanced, b.First.Origin)
	}
	e.closeGap(&gap)
	// Only now: half of a gap does not cover all that its events came after.
	for _, origin := range slices.Compact(advanced) {
		e.release(origin)
	}
	return e.log.position > before
}

// skip adds to a gap whatever we lack up to an event.
func (e *Events) skip(gap *Gap, skip Skip, stamp uint64) {
	have := e.log.accepted.get(skip.Last.Origin).Seq
	if have >= skip.Last.Seq || have == 0 && skip.Age > e.horizon() {
		return
	}
	skip.From, gap.Lamport = have+1, max(gap.Lamport, stamp)
	if i := slices.IndexFunc(gap.Skips, func(s Skip) bool { return s.Last.Origin == skip.Last.Origin }); i < 0 {
		gap.Skips = append(gap.Skips, skip)
	} else if gap.Skips[i].Last.Seq < skip.Last.Seq {
		gap.Skips[i] = skip
	}
}

func (e *Events) closeGap(gap *Gap) {
	if len(gap.Skips) > 0 {
		e.clock.Witness(gap.Lamport)
		e.append(&Record{Gap: new(*gap), At: e.logTime()})
		*gap = Gap{}
	}
}
