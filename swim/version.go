package swim

// Version sums up a record, so that two members can tell whose is newer.
type Version struct {
	_           struct{} `cbor:",toarray"`
	ID          ID
	Run         Run
	Incarnation uint64
	Status      Status
	Data        uint64
}

// Version returns the summary of m.
func (m *Member) Version() Version {
	return Version{ID: m.ID, Run: m.Run, Incarnation: m.State.Incarnation, Status: m.State.Status, Data: m.Data.Version}
}

// Ahead reports whether v holds anything that other lacks. Each of two
// versions can be ahead of the other: one in state and one in data.
func (v Version) Ahead(other Version) bool {
	if order := v.Run.Compare(other.Run); order != 0 {
		return order > 0
	}
	return v.Data > other.Data || v.state().compare(other.state()) > 0
}

func (v Version) state() State { return State{Incarnation: v.Incarnation, Status: v.Status} }

// Hash returns a fingerprint of the version. Digests are XORs of these.
func (v Version) Hash() uint32 {
	h := uint64(v.ID)
	for _, field := range [...]uint64{v.Run.Generation, uint64(v.Run.Nonce), v.Incarnation, uint64(v.Status), v.Data} {
		h = scramble(h) ^ field
	}
	return uint32(scramble(h))
}

// scramble is SplitMix64's output function. Members must agree on it.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
