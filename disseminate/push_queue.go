package disseminate

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

// parcelOverhead is what a Parcel adds to the size of its update.
const parcelOverhead = 12

// updateQueue holds the updates that wait for one child. It merges those about one member, so it cannot outgrow the table.
type updateQueue struct {
	child   swim.ID
	waiting map[swim.ID]duty[*swim.Update]
	// urgent and ordinary are the order of waiting: changes of state go before changes of entries.
	// A member that became urgent while it waited is in both.
	urgent, ordinary []swim.ID
}

func newUpdateQueue(child swim.ID) *updateQueue {
	return &updateQueue{child: child, waiting: map[swim.ID]duty[*swim.Update]{}}
}

func (q *updateQueue) len() int   { return len(q.waiting) }
func (q *updateQueue) full() bool { return false }

func (q *updateQueue) add(d duty[*swim.Update]) {
	subject := d.item.ID
	earlier, queued := q.waiting[subject]
	if len(d.item.Data.Entries) == 0 && (!queued || earlier.item.State != d.item.State) {
		q.urgent = append(q.urgent, subject)
	} else if !queued {
		q.ordinary = append(q.ordinary, subject)
	}
	if queued {
		d.item = earlier.item.Merge(d.item)
		// Keep the longer arc. IDs wrap, so a difference is a distance round the ring.
		if earlier.until-q.child > d.until-q.child {
			d.until = earlier.until
		}
	}
	q.waiting[subject] = d
}

// take fills a batch for a stream if the first update alone is larger than room.
func (q *updateQueue) take(room int) (duties []duty[*swim.Update], size int) {
	for _, order := range []*[]swim.ID{&q.urgent, &q.ordinary} {
		for ; len(*order) > 0; *order = (*order)[1:] {
			d, queued := q.waiting[(*order)[0]]
			if !queued {
				continue // it went ahead as urgent
			}
			grown := size + d.item.Size() + parcelOverhead
			if grown > room {
				if size > 0 {
					return duties, size
				}
				room = maxStreamBatch
			}
			duties, size = append(duties, d), grown
			delete(q.waiting, d.item.ID)
		}
	}
	return duties, size
}

func (q *updateQueue) replace(with func(duty[*swim.Update]) duty[*swim.Update]) {
	for _, subject := range slices.Concat(q.urgent, q.ordinary) {
		if d, queued := q.waiting[subject]; queued {
			q.waiting[subject] = with(d)
		}
	}
}
