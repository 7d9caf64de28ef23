package swim

import "slices"

// Table holds one record for each member known, this one included. Only the
// Detector writes it.
type Table struct {
	self    ID
	own     *Member
	members []*Member // sorted by ID
	ids     []ID      // of members, so that a search follows no pointers
	ring    []ID      // the live members and always this one, sorted
	// goneSince holds, for each member that is not live, when it became so.
	goneSince map[ID]Time
	digest    uint32
}

// Get returns the record of a member, or nil.
func (t *Table) Get(id ID) *Member {
	if i, found := t.find(id); found {
		return t.members[i]
	}
	return nil
}

func (t *Table) find(id ID) (int, bool) { return slices.BinarySearch(t.ids, id) }

// Self returns this member's own record.
func (t *Table) Self() *Member { return t.own }

// All returns every record in order of ID. The slice holds until the next change.
func (t *Table) All() []*Member { return t.members }

// Between returns the records with IDs from first to last, both included.
func (t *Table) Between(first, last ID) []*Member {
	from, _ := t.find(first)
	to, found := t.find(last)
	if found {
		to++
	}
	return t.members[from:max(from, to)]
}

// Digest is a fingerprint of the live members. The others are left out because
// members drop them at slightly different times.
func (t *Table) Digest() uint32 { return t.digest }

// Live counts the members on the ring.
func (t *Table) Live() int { return len(t.ring) }

// After returns the live member that is this many steps round the ring from an
// ID, which need not be on the ring itself. Steps is at least 1.
func (t *Table) After(id ID, steps int) *Member {
	return t.Get(t.ring[(t.rank(id)+steps-1)%len(t.ring)])
}

// Span counts the live members after one ID and before another, going round
// the ring. From an ID to itself is all the way round.
func (t *Table) Span(after, before ID) int {
	end, _ := slices.BinarySearch(t.ring, before)
	span := end - t.rank(after)
	if before <= after {
		span += len(t.ring)
	}
	return span
}

// rank counts the ring's members up to and including id.
func (t *Table) rank(id ID) int {
	i, found := slices.BinarySearch(t.ring, id)
	if found {
		i++
	}
	return i
}

// Update returns what the holder of version has lacks of m. The zero Version
// stands for nothing, and gets the whole record.
func (t *Table) Update(now Time, m *Member, has Version) *Update {
	u := (*Update)(m)
	if has.Run == m.Run {
		if data := m.Data.since(min(has.Data, m.Data.Version)); data.Base > 0 {
			u = m.difference(data)
		}
	}
	if since, gone := t.goneSince[m.ID]; gone {
		aged := *u
		aged.Age = now - since
		return &aged
	}
	return u
}

// put stores a record and returns the one that it replaces, or nil.
func (t *Table) put(now Time, m *Member) (old *Member) {
	if i, found := t.find(m.ID); found {
		old, t.members[i] = t.members[i], m
	} else {
		t.members, t.ids = slices.Insert(t.members, i, m), slices.Insert(t.ids, i, m.ID)
	}
	if m.ID == t.self {
		t.own = m
	}
	if old != nil && old.State.Status.Live() {
		t.digest ^= old.Version().Hash()
	}
	i, onRing := slices.BinarySearch(t.ring, m.ID)
	if m.State.Status.Live() {
		t.digest ^= m.Version().Hash()
		delete(t.goneSince, m.ID)
		if !onRing {
			t.ring = slices.Insert(t.ring, i, m.ID)
		}
		return old
	}
	if !m.sameStanding(old) {
		t.goneSince[m.ID] = now - m.Age
	}
	if onRing && m.ID != t.self {
		t.ring = slices.Delete(t.ring, i, i+1)
	}
	return old
}

// drop deletes the records of members that are not live, and gives back their memory.
func (t *Table) drop(ids map[ID]bool) {
	t.members = slices.Clone(slices.DeleteFunc(t.members, func(m *Member) bool { return ids[m.ID] }))
	t.ids = slices.Clone(slices.DeleteFunc(t.ids, func(id ID) bool { return ids[id] }))
	kept := make(map[ID]Time, len(t.goneSince)-len(ids))
	for id, since := range t.goneSince {
		if !ids[id] {
			kept[id] = since
		}
	}
	t.goneSince = kept
}
