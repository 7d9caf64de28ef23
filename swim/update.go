package swim

import "net/netip"

// Update is a record in transit: whole, or only its state and the entries that
// changed. Like a Member it is never modified once made.
type Update Member

// Whole reports whether the update can stand as a record on its own.
func (u *Update) Whole() bool { return u.Data.Base == 0 && u.Data.Version > 0 }

// Valid reports whether a decoded update is safe to learn.
func (u *Update) Valid() bool {
	if u == nil || u.State.Status > Removed || u.Age < 0 || !u.Data.valid() {
		return false
	}
	return !u.Whole() || u.Addr.IsValid() && IDOf(u.Name) == u.ID
}

// Size estimates, generously, the bytes that the update takes on the wire.
func (u *Update) Size() int {
	const fixed, perAddress, perEntry, perVerdict, perTestimony = 60, 24, 14, 20, 10
	size := fixed + len(u.Name)
	if u.Addr.IsValid() {
		size += perAddress
	}
	for _, e := range u.Data.Entries {
		size += perEntry + len(e.Key) + len(e.Value)
	}
	if v := u.State.Verdict; v != nil {
		size += perVerdict + len(v.Accuser)
		for _, t := range v.Testimony {
			size += perTestimony + len(t.Witness)
		}
	}
	return size
}

// Merge returns one update that says all that two updates about one member
// say. Where their entries leave a gap it keeps the newer ones, and the
// receiver asks for the rest.
func (u *Update) Merge(other *Update) *Update {
	switch order := u.Run.Compare(other.Run); {
	case order > 0 || u == other:
		return u
	case order < 0:
		return other
	}
	older, newer := u, other
	if older.Data.Version > newer.Data.Version {
		older, newer = newer, older
	}
	merged := *newer
	if older.State.compare(newer.State) > 0 {
		merged.State, merged.Age = older.State, older.Age
	}
	if older.Data.Version > 0 && newer.Data.Base <= older.Data.Version {
		merged.Data = older.Data.then(newer.Data)
		if older.Whole() {
			merged.Name, merged.Addr = older.Name, older.Addr
		}
	}
	return &merged
}

// difference returns an update that carries m's state and only the given data.
func (m *Member) difference(data Data) *Update {
	return &Update{ID: m.ID, Run: m.Run, State: m.State, Data: data}
}

// stateOnly returns an update that carries m's state and says nothing of its entries.
func (m *Member) stateOnly() *Update { return m.difference(Data{}) }

// withState returns a copy of m in another state.
func (m *Member) withState(state State) *Member {
	next := *m
	next.State, next.Age = state, 0
	return &next
}

// stranger returns a record for probing a run that the table need not hold.
func stranger(id ID, nonce uint32, addr netip.AddrPort) *Member {
	return &Member{ID: id, Run: Run{Nonce: nonce}, Addr: addr}
}

func (u *Update) version() Version { return (*Member)(u).Version() }
