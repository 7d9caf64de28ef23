package kv

import (
	"iter"
	"slices"
	"strings"

	"github.com/google/btree"

	"github.com/swimd/swimd/httpapi/api"
)

// View is all the values at one moment. Views share whatever has not changed between them.
type View struct {
	Counts api.ValueCounts
	// Latest is the highest stamp so far.
	Latest Stamp

	tree *btree.BTreeG[slot]
	// sum is the XOR of the hashes of the live ids, and seenCount counts the dead ones too.
	sum, seenCount uint64
}

// Stamp says which member made a change, and at what logical time.
type Stamp struct {
	Lamport uint64
	Member  string
}

// slot repeats the entry's key, so that a search follows no pointer and needs no entry to search with.
type slot struct {
	key   string
	entry *Entry
}

// treeDegree is low because each write copies the nodes on its path.
const treeDegree = 8

func newTree() *btree.BTreeG[slot] {
	return btree.NewG(treeDegree, func(a, b slot) bool { return a.key < b.key })
}

// Get returns a key's entry, or nil.
func (v *View) Get(key string) *Entry {
	found, _ := v.tree.Get(slot{key: key})
	return found.entry
}

// from yields the entries from a key on, in order.
func (v *View) from(key string) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		v.tree.AscendGreaterOrEqual(slot{key: key}, func(s slot) bool { return yield(s.entry) })
	}
}

// List yields the entries under any of the prefixes, in the order of their keys.
func (v *View) List(prefixes Prefixes) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, prefix := range prefixes {
			for e := range v.from(prefix) {
				if !strings.HasPrefix(e.key, prefix) {
					break
				}
				if !yield(e) {
					return
				}
			}
		}
	}
}

// Prefixes selects keys. They are in order, and none begins with another.
type Prefixes []string

// Under selects the keys that begin with any of these, or all if there are none.
func Under(prefixes ...string) (distinct Prefixes) {
	if len(prefixes) == 0 {
		return Prefixes{""}
	}
	for _, prefix := range slices.Sorted(slices.Values(prefixes)) {
		if len(distinct) == 0 || !strings.HasPrefix(prefix, distinct[len(distinct)-1]) {
			distinct = append(distinct, prefix)
		}
	}
	return distinct
}
