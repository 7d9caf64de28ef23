package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// recordBudget is what an agent's bridges share of its record, which must fit in one packet.
const recordBudget = wire.MaxPacket / 2

// Config describes an agent's bridges.
type Config struct {
	// Agent is this member's name.
	Agent string
	// Pools have passed Check, and their names are in lower case.
	Pools []Pool
	// Timing says how long members that are gone stay listed.
	Timing  swim.Timing
	Store   *store.Store
	DataDir string
	Log     *slog.Logger
}

// Publish puts a pool's user event on this agent's feed. It may block.
type Publish func(pool, topic string, payload []byte) error

// Set is an agent's bridges. The zero Set has none. Only Problems is safe for concurrent use.
type Set struct {
	bridges []*bridge
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Open binds every bridge's sockets, and contacts no pool. After a failure,
// call Close, or Open again to go on from the bridge that failed.
func (s *Set) Open(cfg Config) error {
	for _, pool := range cfg.Pools[len(s.bridges):] {
		b, err := openBridge(cfg, pool)
		if err != nil {
			return fmt.Errorf("bridge %q: %w", pool.Name, err)
		}
		s.bridges = append(s.bridges, b)
	}
	return nil
}

// Entries returns what the agent's first record must hold. Call it before Start.
func (s *Set) Entries() []swim.Entry {
	var entries []swim.Entry
	for _, b := range s.bridges {
		entries = append(entries, b.roster.pending...)
	}
	return entries
}

// Start joins the pools in the background, and reports them through write from now on.
func (s *Set) Start(write func(...swim.Entry), publish Publish) {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	for _, b := range s.bridges {
		if b.keyring == nil {
			b.log.Warn("the pool is not encrypted, so whoever can reach it can add members and DNS records; give it a key")
		}
		// These two are not waited for, since neither a dial nor a write to disk can be cancelled.
		go b.stayJoined(ctx, b.roster.live > 0)
		go b.relay(ctx, publish)
		s.workers.Go(func() { b.report(ctx, write) })
		s.workers.Go(func() { b.remember(ctx) })
	}
}

// SetKeys gives each bridge the keys of the pool that has its name.
func (s *Set) SetKeys(pools []Pool) {
	for _, b := range s.bridges {
		for _, pool := range pools {
			if pool.Name != b.pool.Name {
				continue
			}
			if err := b.setKeys(pool.Keys); err != nil {
				b.log.Warn("could not take up all of key_file; restart the agent", "err", err)
			}
		}
	}
}

// Problems returns one sentence for each thing that an operator should look at.
func (s *Set) Problems() []string {
	var problems []string
	for _, b := range s.bridges {
		problems = append(problems, b.problems()...)
	}
	return problems
}

// Leave stops reporting, and leaves every pool gracefully, which takes a second
// or two. For a restart it saves the reports, for the next run to start with.
func (s *Set) Leave(restarting bool) {
	s.cancel()
	s.workers.Wait()
	for _, b := range s.bridges {
		s.workers.Go(func() { b.leave(restarting) })
	}
	s.workers.Wait()
}

// Close releases the sockets with no notice. Call it after Leave, or without Start.
func (s *Set) Close() {
	for _, b := range s.bridges {
		b.node.shutdown()
	}
}
