package disseminate

// A note is a batch that an agent writes for other agents, such as a change to
// a shared value. It is stored, pushed, pulled and ordered as events are, but
// under an origin of its own, so that subscribers see no hole in any count.

// noteMark is set in the origins of notes, and in no other.
const noteMark Origin = 0xffff << 48

// Notes reports whether an origin numbers notes, and not published events.
func (o Origin) Notes() bool { return o&noteMark == noteMark }

// IsNote reports whether the record is a note, or a gap of nothing but notes.
func (r *Record) IsNote() bool {
	if r.Batch != nil {
		return r.Batch.First.Origin.Notes()
	}
	for _, skip := range r.Gap.Skips {
		if !skip.Last.Origin.Notes() {
			return false
		}
	}
	return len(r.Gap.Skips) > 0
}

func (e *Events) newOrigin(notes bool) Origin {
	origin := Origin(max(e.rand.Uint64(), 1))
	switch {
	case notes:
		return origin | noteMark
	case origin.Notes():
		return origin >> 1
	}
	return origin
}
