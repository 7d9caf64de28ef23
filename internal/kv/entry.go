package kv

import (
	"fmt"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
)

// Entry is a key with its live versions. It is never modified. A key with none has a nil Entry.
type Entry struct {
	key string
	// The first shown versions are concurrent, with the winner first. The rest are dominated:
	// they are live only until this member hears of the write that replaced them.
	versions []version
	shown    int
}

// newEntry takes over the slice.
func newEntry(key string, versions []version) *Entry {
	if len(versions) == 0 {
		return nil
	}
	e := &Entry{key, versions, len(versions)}
	if len(versions) == 1 {
		return e
	}
	slices.SortFunc(versions, winnerFirst)
	var shown, hidden []version
	for _, v := range versions {
		if slices.ContainsFunc(versions, func(other version) bool { return other.dominates(v.ID) }) {
			hidden = append(hidden, v)
		} else {
			shown = append(shown, v)
		}
	}
	if len(shown) > 0 { // only clocks that no agent wrote can all dominate each other
		e.versions, e.shown = slices.Concat(shown, hidden), len(shown)
	}
	return e
}

// Bytes returns the winner's value, which must not be modified.
func (e *Entry) Bytes() []byte { return e.versions[0].Value }

// Conflicts counts the versions that are concurrent with the winner.
func (e *Entry) Conflicts() int { return e.shown - 1 }

// Tag names the set of concurrent versions, in the same way on every member. That of a single version is its id.
func (e *Entry) Tag() string {
	if e.shown == 1 {
		return e.versions[0].ID.String()
	}
	var losers uint64
	for _, v := range e.versions[1:e.shown] {
		losers ^= hashID(v.ID)
	}
	return fmt.Sprintf("%s~%016x", e.versions[0].ID, losers)
}

// Value describes the winner.
func (e *Entry) Value() api.Value {
	winner := &e.versions[0]
	return api.Value{
		Winner: api.Winner{Key: e.key, Data: api.NewData(winner.Value), Version: e.Tag(), Conflicts: e.Conflicts()},
		Origin: winner.Member, Time: winner.time(),
	}
}

// Versions describes the winner, and then each loser.
func (e *Entry) Versions() []api.Version {
	list := make([]api.Version, e.shown)
	for i := range list {
		list[i] = e.versions[i].describe(e.key)
	}
	return list
}

func (e *Entry) live() []version {
	if e == nil {
		return nil
	}
	return e.versions
}

// Size is what the key counts towards api.MaxValuesBytes. It is 0 for a nil Entry.
func (e *Entry) Size() (bytes int) {
	for _, v := range e.live() {
		bytes += v.charge()
	}
	return bytes
}

// looksLike reports whether a reader could not tell two entries of one key apart.
func (e *Entry) looksLike(other *Entry) bool {
	if e == nil || other == nil {
		return e == other
	}
	return slices.EqualFunc(e.versions[:e.shown], other.versions[:other.shown], func(a, b version) bool { return a.ID == b.ID })
}
