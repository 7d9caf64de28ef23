// Package replica keeps this member's copy of the state that all members share:
// values, and consumer groups. A change is a note in the event log, which makes
// it durable and spreads it. Checkpoints in the state file let the log drop old
// notes, and a sync with a peer brings what no log has any more.
//
// It gives the state no meaning: each Part does. It has no socket or file of its own.
package replica

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// Part is one kind of shared state. Notes and pages must give one result in any
// order, however often each is repeated. Its methods must be safe for concurrent use.
type Part interface {
	// Topic names the part, and is the topic of its notes.
	Topic() string
	// Follow is shown every entry of the log, in order, and again after a crash.
	// It reports whether there is now something to save. The log's writer waits for it.
	Follow([]eventlog.Entry) (changed bool)
	// Changes returns the edits that save all that has changed since the last call.
	Changes() []store.Edit
	// Digest is the same on members that hold the same, and 0 where nothing was ever held.
	Digest() uint32

	// Summary tells a peer's Page what this member has.
	Summary() []byte
	// Page returns about room bytes of what a peer lacks, and the cursor of the next page.
	// The first page's cursor is empty, and so is the one that the last returns.
	Page(summary, cursor []byte, room int) (page, next []byte, err error)
	// Merge takes in all the pages of one sync, in one step, or none of them.
	Merge(pages [][]byte) error
}

// Cluster is what a replica needs of gossip.
type Cluster interface {
	Publish(disseminate.Publication) (disseminate.Receipt, error)
	Mail(peer swim.ID, letter []byte)
	SetStateDigest(uint32)
	AnyPeer(except map[swim.ID]bool) (swim.ID, bool)
	// Synced is closed once this member knows who the others are.
	Synced() <-chan struct{}
}

// Replica is safe for concurrent use. It is made with New, given its parts with Load, and then started.
type Replica struct {
	store     *store.Store
	eventLog  *eventlog.Log
	log       *slog.Logger
	parts     []Part
	cluster   Cluster
	roster    roster
	saver     saver
	syncer    syncer
	fetcher   fetcher
	comparer  comparer
	announcer announcer
	// merging is held until what a sync brought is on the disk. A note must not
	// outlive a crash without the state that it was based on.
	merging sync.RWMutex
}

// New returns the replica of a cluster's state in a data folder.
func New(s *store.Store, cluster string, eventLog *eventlog.Log, log *slog.Logger) *Replica {
	return &Replica{
		store: s, eventLog: eventLog, log: log, saver: newSaver(cluster), syncer: newSyncer(), fetcher: newFetcher(),
		roster: roster{changed: make(chan struct{}, 1), members: map[swim.ID]listing{}},
	}
}

// Load takes parts that have read what they saved, and shows them the log from there on.
// It must come before any other observer of the log, so that a subscriber who is
// told of an event finds the values that were written before it.
// ranBefore says that the data folder is that of an earlier run in this cluster.
func (r *Replica) Load(ranBefore bool, parts ...Part) error {
	r.parts = parts
	if err := r.replay(ranBefore); err != nil {
		return fmt.Errorf("cannot load the shared values and groups: %w", err)
	}
	r.eventLog.Observe(r.follow)
	r.eventLog.BeforeDrop(r.saveBefore)
	return nil
}

// Start saves and syncs in the background until the context ends. It must come before any Commit.
func (r *Replica) Start(ctx context.Context, cluster Cluster) {
	r.cluster = cluster
	r.announcer.mu.Lock()
	r.announcer.tell = cluster.SetStateDigest
	r.announcer.mu.Unlock()
	go r.keepSaving(ctx)
	go r.keepSyncing(ctx)
	go r.answerPeers(ctx)
}

// Commit puts a note in the log, and returns once it is on the disk and the part has followed it.
// An urgent note never waits to travel with later ones. The errors are those of publishing.
func (r *Replica) Commit(topic string, note []byte, urgent bool) error {
	r.merging.RLock()
	defer r.merging.RUnlock()
	_, err := r.cluster.Publish(disseminate.Publication{Note: true, Urgent: urgent, Topic: topic, Count: 1, Body: note})
	return err
}

// Note returns the batch of an entry that is a note with this topic, and else nil.
func Note(entry eventlog.Entry, topic string) *disseminate.Batch {
	if b := entry.Batch; b != nil && entry.IsNote() && b.Topic == topic {
		return b
	}
	return nil
}

func (r *Replica) follow(entries []eventlog.Entry) {
	changed, size := false, 0
	for _, entry := range entries {
		if size += entry.Size(); entry.Gap != nil {
			r.fallBehind()
		}
	}
	// After that, so that a part which meets a gap finds the replica behind.
	for _, part := range r.parts {
		changed = part.Follow(entries) || changed
	}
	if changed {
		r.announceChange()
	}
	r.saver.followed(entries[0].Position, entries[len(entries)-1].End(), size, changed)
}
