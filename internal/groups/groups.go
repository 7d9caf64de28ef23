// Package groups owns consumer groups: it shares a group's keys among its
// instances, hands each key's events to one of them at a time, and keeps the progress.
//
// It reads events from the log and speaks to other members only by notes in that
// log. It has no socket or file of its own, and knows nothing of HTTP.
package groups

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/internal/wait"
)

const (
	// floorCheck is how often a member with consumers looks whether retention has overtaken them.
	floorCheck = time.Second
	// A member that stops waits stopWait for its consumers' acks, and then reportWait for its last note.
	stopWait, reportWait = 2 * time.Second, time.Second
)

// Replica is what groups need of the replica that they are a part of.
type Replica interface {
	Commit(topic string, note []byte, urgent bool) error
	Ready() <-chan struct{}
	Behind() bool
}

// Publisher publishes dead letters.
type Publisher interface {
	Publish(disseminate.Publication) (disseminate.Receipt, error)
}

// Config is what a member's groups stand on.
type Config struct {
	Member, Cluster string
	Store           *store.Store
	Log             *eventlog.Log
	Replica         Replica
	Publisher       Publisher
	Logger          *slog.Logger
}

// Groups is all the consumer groups, as one member has them. It is safe for concurrent use.
type Groups struct {
	self      string
	log       eventLog
	replica   Replica
	publisher Publisher
	logger    *slog.Logger
	tables    tables
	room      room
	members   members
	// attached has a token when a consumer has come.
	attached chan struct{}
	// defining is held while a user changes a group, and surveying while a survey reads the log.
	defining, surveying sync.Mutex

	mu sync.Mutex
	// A name is in groups or in deleted, never in both.
	groups  map[string]*group
	deleted deleted
	origins origins
	// past has the origins that the log forgot last, oldest first.
	past []disseminate.Origin
	// floor is the log's first position, when origins last took it in.
	floor uint64
	// lateAt is when the log last took an entry that was older than witnessWait.
	lateAt   time.Time
	sweptAt  time.Time
	stopping bool
}

// Open reads what was saved. The caller makes the result a part of the replica, and then starts it.
func Open(cfg Config) (*Groups, error) {
	gs := newGroups(cfg)
	if err := gs.load(cfg.Store); err != nil {
		return nil, fmt.Errorf("cannot load the consumer groups: %w", err)
	}
	return gs, nil
}

func newGroups(cfg Config) *Groups {
	return &Groups{
		self: cfg.Member, log: diskLog{cfg.Log}, replica: cfg.Replica, publisher: cfg.Publisher, logger: cfg.Logger, tables: tablesOf(cfg.Cluster),
		room: defaultRoom, members: members{changed: make(chan struct{}, 1), nonces: map[string]uint32{}, unwritable: map[string]bool{}},
		attached: make(chan struct{}, 1), deleted: deleted{epochs: map[string]uint64{}, unsaved: map[string]bool{}},
		groups: map[string]*group{}, origins: origins{}, sweptAt: time.Now(),
	}
}

// Run follows the members and the log's floor until the context ends.
func (gs *Groups) Run(ctx context.Context) {
	var tick <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-gs.members.changed:
			gs.Review()
		case <-gs.attached:
			if tick == nil {
				tick = time.After(floorCheck)
			}
		case <-tick:
			gs.checkFloor()
			if tick = nil; gs.anyGroup(func(p *participant) bool { return len(p.consumers) > 0 }) {
				tick = time.After(floorCheck)
			}
		}
	}
}

// Review makes every group look again at who takes part and what has been lost. It is for when the replica has caught up.
func (gs *Groups) Review() {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, g := range gs.groups {
		g.review()
		g.suspectGap()
	}
}

func (g *group) suspectGap() {
	if g.local != nil {
		g.local.gaps.suspected = true
		g.advance()
	}
}

// Stop lets the consumers finish what they have, for a bounded time, and hands their keys over.
func (gs *Groups) Stop() {
	gs.mu.Lock()
	gs.stopping = true
	gs.mu.Unlock()
	gs.each(func(p *participant) {
		for i := len(p.consumers) - 1; i >= 0; i-- {
			p.consumers[i].leave()
		}
	})
	await(context.Background(), stopWait, func() bool { return !gs.anyGroup(func(p *participant) bool { return len(p.consumers) > 0 }) })
	gs.each((*participant).evict)
	await(context.Background(), reportWait, func() bool {
		return !gs.anyGroup(func(p *participant) bool { return p.writing != nil || !p.next.empty() })
	})
}

func (gs *Groups) each(do func(*participant)) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, g := range gs.groups {
		if g.local != nil {
			do(g.local)
			g.advance()
		}
	}
}

func (gs *Groups) anyGroup(holds func(*participant) bool) bool {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, g := range gs.groups {
		if g.local != nil && holds(g.local) {
			return true
		}
	}
	return false
}

// run returns this member's own run.
func (gs *Groups) run() run { return gs.members.runOf(gs.self) }

// await returns once a condition holds, or after a time.
func await(ctx context.Context, limit time.Duration, holds func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_ = wait.Until(ctx, holds) // every caller goes on either way
}
