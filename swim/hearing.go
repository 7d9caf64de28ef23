package swim

import "iter"

// hearing remembers who was heard lately.
type hearing struct {
	last Time
	// recent is a ring of distinct members, and count how many have entered it.
	recent [8]heardFrom
	count  int
}

type heardFrom struct {
	id         ID
	datagramAt Time
}

func (h *hearing) note(now Time, from Sender) {
	h.last = now
	entry := h.find(from.ID)
	if entry == nil {
		entry = &h.recent[h.count%len(h.recent)]
		*entry = heardFrom{id: from.ID, datagramAt: -Never}
		h.count++
	}
	if from.Route.Via == Datagram {
		entry.datagramAt = now
	}
}

func (h *hearing) find(id ID) *heardFrom {
	for i := range h.recent {
		if h.recent[i].id == id {
			return &h.recent[i]
		}
	}
	return nil
}

// newest yields up to n of the members, from the last to have entered the ring.
func (h *hearing) newest(n int) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for back := 1; back <= min(n, h.count, len(h.recent)); back++ {
			if !yield(h.recent[(h.count-back)%len(h.recent)].id) {
				return
			}
		}
	}
}
