package disseminate

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

// link is the work for one child.
type link struct {
	to swim.ID
	// waiting holds at most one parcel for each member, so it cannot outgrow the table.
	waiting map[swim.ID]Parcel
	// urgent and ordinary are the order of waiting: who is alive goes before what they offer.
	urgent, ordinary []swim.ID
	flights          []*flight
}

// flight is a push that awaits its ack.
type flight struct {
	push     *Push
	size     int
	tries    int
	due      swim.Time
	bypassed bool
	// acksBefore is the pusher's count of acks when this flight left.
	acksBefore int
}

func (l *link) ready() bool { return len(l.flights) < window && len(l.waiting) > 0 }

func (l *link) deadline() swim.Time {
	deadline := swim.Never
	for _, f := range l.flights {
		deadline = min(deadline, f.due)
	}
	return deadline
}

func (l *link) silent() bool {
	return slices.ContainsFunc(l.flights, func(f *flight) bool { return f.bypassed })
}

func (l *link) queue(parcel Parcel) {
	subject := parcel.Update.ID
	earlier, queued := l.waiting[subject]
	if len(parcel.Update.Data.Entries) == 0 && (!queued || earlier.Update.State != parcel.Update.State) {
		l.urgent = append(l.urgent, subject)
	} else if !queued {
		l.ordinary = append(l.ordinary, subject)
	}
	if queued {
		parcel.Update = earlier.Update.Merge(parcel.Update)
		if earlier.Until-l.to > parcel.Until-l.to { // distances round the ring
			parcel.Until = earlier.Until
		}
	}
	l.waiting[subject] = parcel
}

// take removes a batch of up to room bytes. A parcel larger than that starts a batch for a stream.
func (l *link) take(room int) (parcels []Parcel, size int) {
	for _, order := range []*[]swim.ID{&l.urgent, &l.ordinary} {
		for ; len(*order) > 0; *order = (*order)[1:] {
			parcel, queued := l.waiting[(*order)[0]]
			if !queued {
				continue // it went ahead as urgent
			}
			grown := size + parcel.Update.Size() + parcelOverhead
			if grown > room {
				if size > 0 {
					return parcels, size
				}
				room = maxStreamBatch
			}
			parcels, size = append(parcels, parcel), grown
			delete(l.waiting, parcel.Update.ID)
		}
	}
	return parcels, size
}
