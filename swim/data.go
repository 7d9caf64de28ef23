package swim

import (
	"bytes"
	"cmp"
	"slices"
)

// keptDeletions bounds the deleted entries that a record remembers. A peer
// that is further behind than they reach gets the whole record.
const keptDeletions = 64

// Entry is one key of a member's data. The protocol gives values no meaning.
type Entry struct {
	Key     string `cbor:"1,keyasint"`
	Value   []byte `cbor:"2,keyasint,omitempty"`
	Deleted bool   `cbor:"3,keyasint,omitempty"`
	// Version is that of the change that last wrote this key. The protocol sets it.
	Version uint64 `cbor:"4,keyasint,omitempty"`
}

// Data is the part of a record that only the member itself writes, or the
// difference between two versions of it.
type Data struct {
	// Base is the version that Entries apply to: 0 in a whole record.
	Base    uint64 `cbor:"1,keyasint,omitempty"`
	Version uint64 `cbor:"2,keyasint,omitempty"`
	// Floor is the version up to which deletions have been forgotten.
	Floor uint64 `cbor:"3,keyasint,omitempty"`
	// Lamport is the time at which the member made this version.
	Lamport uint64 `cbor:"4,keyasint,omitempty"`
	// Entries are sorted by key, and include recently deleted ones.
	Entries []*Entry `cbor:"5,keyasint,omitempty"`
}

// Get returns the value of a key.
func (d Data) Get(key string) (value []byte, ok bool) {
	if i, found := findEntry(d.Entries, key); found && !d.Entries[i].Deleted {
		return d.Entries[i].Value, true
	}
	return nil, false
}

func findEntry(entries []*Entry, key string) (int, bool) {
	return slices.BinarySearchFunc(entries, key, func(e *Entry, key string) int { return cmp.Compare(e.Key, key) })
}

// differs reports whether writing e would change what Get returns.
func (d Data) differs(e *Entry) bool {
	value, ok := d.Get(e.Key)
	if e.Deleted {
		return ok
	}
	return !ok || !bytes.Equal(value, e.Value)
}

// edit returns the difference that these writes make: no entries, if none.
// Of several writes to one key the last counts.
func (d Data) edit(writes []Entry) Data {
	diff := Data{Base: d.Version, Version: d.Version + 1}
	for _, e := range slices.Backward(writes) {
		if e.Deleted {
			e.Value = nil
		}
		e.Version = diff.Version
		diff.Entries = append(diff.Entries, &e)
	}
	slices.SortStableFunc(diff.Entries, func(a, b *Entry) int { return cmp.Compare(a.Key, b.Key) })
	diff.Entries = slices.CompactFunc(diff.Entries, func(a, b *Entry) bool { return a.Key == b.Key })
	diff.Entries = slices.DeleteFunc(diff.Entries, func(e *Entry) bool { return !d.differs(e) })
	return diff
}

// since returns what a holder of an earlier version lacks.
func (d Data) since(version uint64) Data {
	if version == 0 || version < d.Floor {
		return d
	}
	diff := Data{Base: version, Version: d.Version, Lamport: d.Lamport}
	for _, e := range d.Entries {
		if e.Version > version {
			diff.Entries = append(diff.Entries, e)
		}
	}
	return diff
}

// then returns d followed by next, which is newer and leaves no gap after d.
func (d Data) then(next Data) Data {
	if next.Base <= d.Base {
		return next
	}
	merged := make([]*Entry, 0, len(d.Entries)+len(next.Entries))
	rest, deletes := d.Entries, false
	for _, e := range next.Entries {
		i, found := findEntry(rest, e.Key)
		merged = append(append(merged, rest[:i]...), e)
		if found {
			i++
		}
		rest, deletes = rest[i:], deletes || e.Deleted
	}
	merged = append(merged, rest...)
	d.Version, d.Lamport, d.Entries = next.Version, next.Lamport, merged
	if deletes && d.Base == 0 {
		d.forgetOldDeletions()
	}
	return d
}

func (d *Data) forgetOldDeletions() {
	var versions []uint64
	for _, e := range d.Entries {
		if e.Deleted {
			versions = append(versions, e.Version)
		}
	}
	if len(versions) <= keptDeletions {
		return
	}
	slices.Sort(versions)
	d.Floor = max(d.Floor, versions[len(versions)-keptDeletions-1])
	d.Entries = slices.DeleteFunc(d.Entries, func(e *Entry) bool { return e.Deleted && e.Version <= d.Floor })
}

// changedKeys lists the keys whose value next changes. Next is either a
// difference that follows d, or a whole record that replaces it.
func (d Data) changedKeys(next Data) []string {
	var keys []string
	for _, e := range next.Entries {
		if d.differs(e) {
			keys = append(keys, e.Key)
		}
	}
	if next.Base == 0 {
		for _, e := range d.Entries {
			if _, kept := findEntry(next.Entries, e.Key); !kept && !e.Deleted {
				keys = append(keys, e.Key)
			}
		}
	}
	return keys
}

// valid reports whether decoded entries keep the order that lookups rely on.
func (d Data) valid() bool {
	for i, e := range d.Entries {
		if e == nil || i > 0 && d.Entries[i-1].Key >= e.Key {
			return false
		}
	}
	return d.Base <= d.Version
}
