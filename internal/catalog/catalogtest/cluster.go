// Package catalogtest feeds a catalog the changes that the protocol would, for
// tests and benchmarks that need no network.
package catalogtest

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/swim"
)

// Cluster is a catalog and the records behind it. Its own methods are for one
// goroutine, and panic on a member that has not joined.
type Cluster struct {
	*catalog.Catalog
	// Lamport is the stamp of the latest change.
	Lamport uint64
	records map[string]*swim.Member
}

// New returns a synced cluster with no members.
func New() *Cluster {
	c := Unsynced()
	c.MarkSynced()
	return c
}

// Unsynced returns a cluster whose catalog still awaits its first sync.
func Unsynced() *Cluster {
	return &Cluster{Catalog: catalog.New(), records: map[string]*swim.Member{}}
}

// Join starts a member, or a new run of it with the same entries.
func (c *Cluster) Join(name, ip string) {
	if c.records[name] == nil {
		c.records[name] = &swim.Member{ID: swim.IDOf(name), Name: name}
	}
	c.Change(name, func(m *swim.Member) {
		m.Run.Generation++
		m.Addr = netip.AddrPortFrom(netip.MustParseAddr(ip), 7950)
		m.State, m.Data.Lamport = swim.State{Lamport: c.Lamport}, c.Lamport
	})
}

// SetStatus changes a member's status. Suspicion and failure come from a
// member called "accuser".
func (c *Cluster) SetStatus(name string, status swim.Status) {
	c.Change(name, func(m *swim.Member) {
		m.State = swim.State{Status: status, Lamport: c.Lamport}
		if status == swim.Suspect || status == swim.Failed {
			m.State.Verdict = &swim.Verdict{Accuser: "accuser"}
		}
	})
}

// Register adds or replaces a healthy instance. The spec must be valid.
func (c *Cluster) Register(member string, spec catalog.Spec) {
	c.Write(member, Instance(spec, true))
}

// Write changes a member's entries in one step.
func (c *Cluster) Write(name string, writes ...swim.Entry) {
	c.Change(name, func(m *swim.Member) {
		m.Data.Lamport, m.Data.Entries = c.Lamport, slices.Clone(m.Data.Entries)
		for _, e := range writes {
			i, found := slices.BinarySearchFunc(m.Data.Entries, e.Key, func(e *swim.Entry, key string) int {
				return strings.Compare(e.Key, key)
			})
			if found {
				m.Data.Entries[i] = &e
			} else {
				m.Data.Entries = slices.Insert(m.Data.Entries, i, &e)
			}
		}
	})
}

// Change advances the clock, lets edit alter a copy of a member's record, and applies that.
func (c *Cluster) Change(name string, edit func(*swim.Member)) {
	c.Lamport++
	old := c.records[name]
	next := *old
	edit(&next)
	c.records[name] = &next
	change := swim.Change{Old: old, New: &next}
	if !old.Addr.IsValid() || old.State.Status == swim.Removed {
		change.Old = nil
	}
	for _, e := range next.Data.Entries {
		if was, had := old.Data.Get(e.Key); had == e.Deleted || !bytes.Equal(was, e.Value) {
			change.Keys = append(change.Keys, e.Key)
		}
	}
	c.Apply([]swim.Change{change})
}

// Instance returns the entry for a spec, which must be valid.
func Instance(spec catalog.Spec, passing bool) swim.Entry {
	spec, err := spec.Normalize()
	if err != nil {
		panic(err)
	}
	return catalog.InstanceEntry(spec, passing)
}
