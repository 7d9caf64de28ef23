package catalog

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/swim"
)

// Catalog is what this agent knows of members and services. One goroutine
// calls Apply; any number may read.
type Catalog struct {
	synced     chan struct{}
	markSynced func()

	// mu is held by the writer for one member's change at a time, and by readers
	// only to copy pointers. Decoding happens outside it.
	mu        sync.RWMutex
	members   map[string]*member
	directory directory
	services  map[string]*service
	claims    map[string][]*claim // by member, the most trusted first
	observe   func(api.Item)
	items     uint64 // how many have been reported
	latest    cause  // the highest stamp so far

	changes       atomic.Uint64 // of anything
	memberChanges atomic.Uint64
	memberList    atomic.Pointer[Members]
}

// New returns an empty catalog that is not yet synced.
func New() *Catalog {
	c := &Catalog{
		synced:    make(chan struct{}),
		members:   map[string]*member{},
		directory: directory{under: map[string]int{}},
		services:  map[string]*service{},
		claims:    map[string][]*claim{},
		observe:   func(api.Item) {},
	}
	c.markSynced = sync.OnceFunc(func() { close(c.synced) })
	return c
}

// MarkSynced declares the catalog whole: from now on, what it lacks does not exist.
func (c *Catalog) MarkSynced() { c.markSynced() }

// Synced is closed by MarkSynced.
func (c *Catalog) Synced() <-chan struct{} { return c.synced }

// IsSynced reports whether MarkSynced has been called. Ask before looking
// something up: a miss may be reported only if the answer was true.
func (c *Catalog) IsSynced() bool { return chans.Closed(c.synced) }

// Observe sets the one function that is told of every change from now on, in
// order. It runs inside Apply, so it must be quick and must not call the catalog.
func (c *Catalog) Observe(observe func(api.Item)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.observe, c.items = observe, 0
}

// Apply takes in the protocol's changes, at a cost in proportion to them.
func (c *Catalog) Apply(changes []swim.Change) {
	now := time.Now().UTC()
	for _, change := range changes {
		c.applyChange(change, now)
	}
}

// applyChange reads without the lock, since only this goroutine writes.
func (c *Catalog) applyChange(change swim.Change, now time.Time) {
	name := change.New.Name
	m := c.members[name]
	old := m.ownRecord()
	bridged := c.readClaims(old, change)
	switch {
	case old == nil && change.New.State.Status == swim.Removed:
	case c.claims[name] != nil || slices.Contains(bridged, name):
		c.merge(name, change.New, causesOf(change.New, now))
	default:
		c.apply(m, newUpdate(m, change, now))
	}
	for _, name := range bridged {
		c.merge(name, c.members[name].ownRecord(), causesOfClaims(old, change.New, now))
	}
}

func (c *Catalog) apply(m *member, u update) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes.Add(1)
	if m == nil {
		m = &member{changes: new(atomic.Uint64), instances: map[string]*instance{}}
		c.members[u.view.Name] = m
	}
	// A verdict and the member's own write can be concurrent and arrive in either
	// order. The later to arrive then repeats the stamp, which so never falls.
	u.state.lamport, u.data.lamport = max(u.state.lamport, m.lamport), max(u.data.lamport, m.lamport)
	old := m.view
	c.applyMember(m, u)
	if old != nil && (old.Addr.Addr() != m.view.Addr.Addr() || memberReason(old) != memberReason(m.view)) {
		for id, in := range m.instances {
			if _, written := u.instances[id]; !written {
				c.putInstance(m, id, &in.value, u.causeOfMemberChange(old))
			}
		}
	}
	for id, value := range u.instances {
		c.putInstance(m, id, value, u.causeOfWrite(old))
	}
}

func (c *Catalog) report(m *member, item api.Item, why cause) {
	item.Lamport, item.Origin, item.Time = why.lamport, why.origin, why.time
	m.lamport = max(m.lamport, why.lamport)
	if why.lamport >= c.latest.lamport {
		c.latest = why
	}
	c.items++
	c.observe(item)
}
