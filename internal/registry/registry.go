// Package registry owns what this member says of itself: its tags, its drain,
// and its instances with their health, from the config file and the API.
//
// It writes to the disk before it publishes, so whatever a caller was told is
// done survives a crash. It never reads or writes another member's record.
package registry

import (
	"log/slog"
	"net/netip"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/health"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// Publisher gossips this member's entries. It is the gossip driver.
type Publisher interface {
	// Write returns once the catalog has the change.
	Write(entries ...swim.Entry)
	Addr() netip.AddrPort
}

// Declared is the config file's share of the registry.
type Declared struct {
	Tags map[string]string
	// Services are by id.
	Services map[string]api.Registration
}

// Config holds what a Registry reads and writes.
type Config struct {
	Declared Declared
	Store    *store.Store
	Catalog  *catalog.Catalog
	// BootID tells this boot of the host from others. If it is empty, no health outlives a restart.
	BootID string
	Log    *slog.Logger
}

// Registry is safe for concurrent use. Every change is in the catalog when its method returns.
type Registry struct {
	store   *store.Store
	catalog *catalog.Catalog
	bootID  string
	log     *slog.Logger
	checker health.Checker

	// writing is held across a change that may go to the disk, and is taken before mu.
	// Changes of health and released holds take only mu, so a slow disk never delays them.
	writing sync.Mutex
	tags    tagSet
	drain   *api.Drain
	// leftover clears the disk of what Open used up. It waits for Start, so that a start that fails loses nothing.
	leftover []store.Edit

	mu        sync.Mutex
	publisher Publisher
	instances map[string]*instance
	closed    bool // written under both locks
}

// Open loads what the last run left, under what the config file declares now.
// Nothing is checked or published until Start.
func Open(cfg Config) (*Registry, error) {
	r := &Registry{store: cfg.Store, catalog: cfg.Catalog, bootID: cfg.BootID, log: cfg.Log, instances: map[string]*instance{}}
	if err := r.restore(cfg.Declared); err != nil {
		return nil, err
	}
	return r, nil
}

// Entries returns the member's data, for the protocol to start with. Call it before Start.
func (r *Registry) Entries() []swim.Entry {
	entries := catalog.TagEntries(nil, r.tags.merged())
	if r.drain != nil {
		entries = append(entries, catalog.DrainEntry(true, r.drain.Reason))
	}
	for _, in := range r.instances {
		entries = append(entries, in.entry())
	}
	return entries
}

// Start runs every check at once, and publishes from now on.
func (r *Registry) Start(publisher Publisher) {
	// A full disk must not keep the agent from starting.
	if err := r.store.Write(r.leftover...); err != nil {
		r.log.Warn("cannot update the saved registrations", "err", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.publisher = publisher
	for _, in := range r.instances {
		r.watch(in)
		if in.source == api.SourceHeld {
			r.awaitHolder(in)
		}
	}
}

// Close stops the checks and refuses changes. It withdraws nothing, not even
// held instances whose streams now close.
func (r *Registry) Close() {
	r.writing.Lock()
	r.mu.Lock()
	r.closed = true
	for _, in := range r.instances {
		in.unwatch()
	}
	r.mu.Unlock()
	r.writing.Unlock()
	r.checker.Close()
}

// commit stores a change, then applies it and publishes the entries that this returns.
// If the disk refuses, nothing changes. The caller holds r.writing.
func (r *Registry) commit(edits []store.Edit, apply func() []swim.Entry) error {
	if r.closed {
		return refuse(ErrStorage, "the agent is stopping; try again when it is back")
	}
	if err := r.store.Write(edits...); err != nil {
		return refusal{ErrStorage, err}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.publisher.Write(apply()...)
	return nil
}
