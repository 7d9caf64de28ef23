package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/wait"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/internal/transport"
	"github.com/swimd/swimd/swim"
)

const (
	// writePause lets a burst of changes share one write. The first is never delayed.
	writePause = 20 * time.Millisecond
	// contactsPause spaces out saves while the pool keeps changing.
	contactsPause = 10 * time.Second
	// graceProbes is how many of the pool's probe intervals a restarted bridge has to see a member again.
	graceProbes = 10
)

// bridge is this agent's membership of one pool.
type bridge struct {
	pool        Pool // Keys belongs to the goroutine that opens and reloads
	locator     gossip.Locator
	store       *store.Store
	log         *slog.Logger
	rotatedKeys string // a path
	keyring     *memberlist.Keyring
	node        node
	conf        *memberlist.Config // read only
	inbox       *inbox
	rejoin      chan struct{}
	changed     chan struct{} // signalled when the contacts may be out of date

	mu       sync.Mutex
	roster   *roster
	contacts []netip.AddrPort
	joinErr  error
}

// openBridge binds the pool's sockets, and contacts nobody.
func openBridge(cfg Config, pool Pool) (*bridge, error) {
	b := &bridge{
		pool: pool, locator: pool.locator(), store: cfg.Store, log: cfg.Log.With("bridge", pool.Name),
		rotatedKeys: filepath.Join(cfg.DataDir, "bridge-"+pool.Name+".keyring"),
		inbox:       newInbox(), rejoin: make(chan struct{}, 1), changed: make(chan struct{}, 1),
		roster: newRoster(pool.Settings, cfg.Timing, recordBudget/len(cfg.Pools)),
	}
	if err := tryBind(pool.Bind); err != nil {
		return nil, err
	}
	conf, err := pool.memberlistConfig(cfg.Agent, b.log)
	if err != nil {
		return nil, err
	}
	if err := b.recall(graceProbes * conf.ProbeInterval); err != nil {
		return nil, err
	}
	if b.keyring, err = b.openKeyring(); err != nil {
		return nil, err
	}
	b.conf, conf.Keyring = conf, b.keyring
	if pool.Kind == kindSerf {
		b.node, err = newSerfNode(conf, b.rotatedKeys, b.inbox)
	} else {
		b.node, err = newPlainNode(conf, uint8(pool.DelegateVersion), b.inbox)
	}
	return b, err
}

// tryBind finds out why an address cannot be had: memberlist reports that only as text, five deep.
func tryBind(addr netip.AddrPort) error {
	udp, tcp, err := transport.ListenBoth(addr)
	if err == nil {
		return errors.Join(udp.Close(), tcp.Close())
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno // the rest repeats the address
	}
	return fmt.Errorf(`cannot listen on %s: %w; choose another address, such as bind = ":7947" beside a Serf agent`, net.TCPAddrFromAddrPort(addr), err)
}

// report writes the pool's changes to the agent's record.
func (b *bridge) report(ctx context.Context, write func(...swim.Entry)) {
	probes := time.NewTicker(b.conf.ProbeInterval) // memberlist wakes as often, and has no callback for its health
	defer probes.Stop()
	for {
		if writes := b.update(time.Now()); len(writes) > 0 {
			write(writes...)
			chans.Signal(b.changed)
			_ = wait.For(ctx, writePause) // the loop sees the end of ctx
		}
		select {
		case <-b.inbox.ready:
		case <-probes.C:
		case <-ctx.Done():
			return
		}
	}
}

func (b *bridge) update(now time.Time) []swim.Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	wasLive := b.roster.live
	for _, p := range b.inbox.takePeers() {
		b.roster.put(p, now)
	}
	b.roster.sweep(now)
	b.roster.doubt(b.roster.live > 0 && b.outOfTouch())
	if wasLive > 0 && b.roster.live == 0 || b.joinErr != nil && b.roster.live > wasLive {
		chans.Signal(b.rejoin)
	}
	return b.roster.takeWrites()
}

// outOfTouch reports whether probe after probe has gone unanswered. memberlist
// fails one member a probe, so in a large pool most would stay alive for hours,
// and outrank another bridge's news of their failure.
func (b *bridge) outOfTouch() bool {
	const recovery = 2 // answered probes
	score, worst := b.node.list().GetHealthScore(), b.conf.AwarenessMaxMultiplier-1
	return score == worst || b.roster.doubting && score > worst-recovery
}

// remember does the disk's work, so that a slow disk delays no report.
func (b *bridge) remember(ctx context.Context) {
	b.save(handoverTable.Delete(b.pool.Name)) // it is good for one start
	for {
		select {
		case <-b.changed:
			b.saveContacts()
			_ = wait.For(ctx, contactsPause) // the loop sees the end of ctx
		case <-ctx.Done():
			return
		}
	}
}

func (b *bridge) problems() []string {
	var problems []string
	add := func(text string) { problems = append(problems, fmt.Sprintf("bridge %q %s", b.pool.Name, text)) }
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.joinErr != nil {
		add(fmt.Sprintf("cannot reach its pool and keeps trying: %v; check that its join, key_file, label and kind are the pool's", b.joinErr))
	}
	if b.roster.doubting {
		add("gets no answers from its pool, and reports the members as suspect; check the network between them, UDP and TCP")
	}
	if problem := b.roster.problem(); problem != "" {
		add(problem)
	}
	if lost, why := b.inbox.lost(); lost > 0 {
		add(fmt.Sprintf("could not put every user event on the feed (%d lost); the last time, %v", lost, why))
	}
	return problems
}
