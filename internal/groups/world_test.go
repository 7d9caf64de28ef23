package groups

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
	"github.com/swimd/swimd/internal/wait"
	"github.com/swimd/swimd/swim"
)

// world runs members' real groups in virtual time. It plays all that they stand
// on: logs that each get every batch in a causal order of their own, and news of who is live.
type world struct {
	t    *testing.T
	room room

	mu    sync.Mutex
	rand  *rand.Rand
	hosts []*host
	// sent has every batch, with all that its publisher had then.
	sent      []sent
	published map[*disseminate.Batch]time.Time
}

type sent struct {
	batch *disseminate.Batch
	after clock
}

// clock is a version vector, kept apart from the code under test.
type clock map[disseminate.Origin]uint64

func (c clock) has(id idset.ID) bool { return c[id.Origin] >= id.Seq }

// host keeps its log over its runs.
type host struct {
	w    *world
	name string

	// writing is held while the log grows, and Follow sees it.
	writing sync.Mutex
	// The rest is guarded by world.mu.
	run     *process
	side    int
	entries []eventlog.Entry
	have    clock
	// dropped counts the entries that retention has taken, and amnesia says that it has forgotten their origins too.
	dropped int
	amnesia bool
	// next is the first of world.sent that the log may lack.
	next int
	// saved is guarded by writing.
	saved checkpoint
}

// checkpoint is what a run saved, and how many entries that takes in.
type checkpoint struct {
	records [][]byte
	origins origins
	entries int
}

// process is one run of a host.
type process struct {
	*Groups
	*host
	nonce         uint32
	events, notes disseminate.Origin
	ready         chan struct{}
	ctx           context.Context
	kill          context.CancelFunc
	// A disk that is broken refuses this run's own writes. One that is full refuses all, and the run says so.
	behind, broken, full atomic.Bool
}

func inWorld(t *testing.T, seed uint64, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, room: defaultRoom, rand: rand.New(rand.NewPCG(seed, 1)), published: map[*disseminate.Batch]time.Time{}}
		defer func() {
			for _, p := range w.running() {
				p.crash()
			}
			time.Sleep(time.Minute) // for whatever was under way
		}()
		test(w)
	})
}

func (w *world) intN(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.rand.IntN(n)
}

func (w *world) upTo(limit time.Duration) time.Duration { return time.Duration(1 + w.intN(int(limit))) }

func (w *world) running() (list []*process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range w.hosts {
		if h.run != nil {
			list = append(list, h.run)
		}
	}
	return list
}

// join starts new hosts, and waits until all know them.
func (w *world) join(names ...string) (list []*process) {
	for _, name := range names {
		h := &host{w: w, name: name, have: clock{}}
		w.mu.Lock()
		w.hosts = append(w.hosts, h)
		w.mu.Unlock()
		list = append(list, h.start())
	}
	time.Sleep(100 * time.Millisecond)
	return list
}

// start replays the log from the checkpoint, and syncs with a peer, as a replica would.
func (h *host) start() *process {
	w := h.w
	p := &process{host: h, nonce: uint32(w.intN(1 << 30)), ready: make(chan struct{})}
	p.events = disseminate.Origin(1 + w.intN(1<<40))
	p.notes = ^p.events
	p.ctx, p.kill = context.WithCancel(context.Background())
	p.Groups = newGroups(Config{Member: h.name, Replica: (*playedReplica)(p), Publisher: p, Logger: slog.New(slog.DiscardHandler)})
	p.log, p.room = h, w.room
	p.behind.Store(true)
	h.writing.Lock()
	maps.Copy(p.origins, h.saved.origins)
	if err := p.Merge(h.saved.records); err != nil {
		w.t.Error(err)
	}
	p.Follow(h.entries[max(h.dropped, h.saved.entries):])
	w.mu.Lock()
	h.run = p
	w.mu.Unlock()
	h.writing.Unlock()
	p.learn(p, swim.Alive)
	for _, peer := range p.reachable() {
		p.learn(peer, swim.Alive)
		peer.learnSoon(p, swim.Alive)
	}
	go p.Run(p.ctx)
	go p.fetch()
	go func() {
		if time.Sleep(w.upTo(20 * time.Millisecond)); p.ctx.Err() == nil {
			p.sync()
			close(p.ready)
			p.compare()
		}
	}()
	return p
}

// compare syncs with a peer whose digest has differed from ours for a while, as a replica would.
func (p *process) compare() {
	for was := p.Digest(); wait.For(p.ctx, 500*time.Millisecond) == nil; {
		ours := p.Digest()
		for _, peer := range p.reachable() {
			if ours == was && peer.Digest() != ours && !p.full.Load() {
				p.pull(peer)
			}
		}
		was = ours
	}
}

func (p *process) pull(peer *process) {
	if err := p.Merge(pagesOf(peer.Groups)); err != nil {
		p.w.t.Error(err)
	}
}

func (p *process) save() {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.saved = checkpoint{origins: maps.Clone(p.origins), entries: len(p.entries)}
	for _, g := range p.groups {
		p.saved.records = append(p.saved.records, encode(g.whole()))
	}
}

func (p *process) reachable() []*process {
	peers := p.w.running()
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	return slices.DeleteFunc(peers, func(peer *process) bool { return peer == p || peer.side != p.side })
}

func (p *process) sync() {
	if peers := slices.DeleteFunc(p.reachable(), func(peer *process) bool { return peer.behind.Load() }); len(peers) > 0 {
		p.pull(peers[p.w.intN(len(peers))])
	}
	p.behind.Store(false)
	p.Review()
}

func pagesOf(gs *Groups) (pages [][]byte) {
	for page, cursor := []byte(nil), []byte(nil); ; {
		page, cursor, _ = gs.Page(nil, cursor, 1)
		if pages = append(pages, page); cursor == nil {
			return pages
		}
	}
}

func (p *process) learn(of *process, status swim.Status) {
	m := &swim.Member{Name: of.name, Run: swim.Run{Nonce: of.nonce}, State: swim.State{Status: status}}
	if of.full.Load() {
		m.Data.Entries = []*swim.Entry{new(catalog.UnwritableEntry(true))}
	}
	if status == swim.Failed {
		m.State.Verdict = &swim.Verdict{}
	}
	if current := p.members.runOf(of.name); status == swim.Alive && of.ctx.Err() == nil || current.Nonce == of.nonce && status != swim.Alive {
		p.MembersChanged([]swim.Change{{New: m}})
	}
}

func (p *process) learnSoon(of *process, status swim.Status) {
	time.AfterFunc(p.w.upTo(15*time.Millisecond), func() { p.learn(of, status) })
}

// crash ends a run, and nobody is told.
func (p *process) crash() {
	p.writing.Lock()
	p.w.mu.Lock()
	p.host.run = nil
	p.w.mu.Unlock()
	p.kill()
	p.writing.Unlock()
	p.each(func(part *participant) { part.void() })
}

// end tells the others, after a crash or an orderly stop.
func (p *process) end(status swim.Status) {
	if status != swim.Failed {
		p.Stop()
		for _, peer := range p.reachable() {
			peer.learnSoon(p, status)
		}
		time.Sleep(50 * time.Millisecond) // its last note is pushed before it goes
	}
	if p.crash(); status == swim.Failed {
		time.Sleep(50 * time.Millisecond)
		for _, peer := range p.w.running() {
			peer.learnSoon(p, status)
		}
	}
}

// cut moves a run to a side of its own, or with 0 back, and tells everyone.
func (p *process) cut(side int) {
	before := p.reachable()
	p.w.mu.Lock()
	p.side = side
	p.w.mu.Unlock()
	for status, peers := range map[swim.Status][]*process{swim.Failed: before, swim.Alive: p.reachable()} {
		for _, peer := range peers {
			p.learnSoon(peer, status)
			peer.learnSoon(p, status)
		}
	}
}

// hold keeps batches from reaching or leaving a run, and tells nobody.
func (p *process) hold(held bool) {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	if p.side = 0; held {
		p.side = -1
	}
}

func (p *process) setFull(full bool) {
	p.full.Store(full)
	p.learn(p, swim.Alive)
	for _, peer := range p.reachable() {
		peer.learnSoon(p, swim.Alive)
	}
}

// fetch takes batches from the hosts in reach, late and in any order that causality allows.
func (p *process) fetch() {
	for p.ctx.Err() == nil {
		time.Sleep(p.w.upTo(8 * time.Millisecond))
		for peers, more := p.reachable(), true; more; {
			more = p.append(func() *disseminate.Batch { return p.pick(peers) }) != nil
		}
	}
}

func (p *process) pick(peers []*process) *disseminate.Batch {
	for p.next < len(p.w.sent) && p.have.has(p.w.sent[p.next].batch.First) {
		p.next++
	}
	var due []*disseminate.Batch
	for _, s := range p.w.sent[p.next:] {
		ok := !p.have.has(s.batch.First) && slices.ContainsFunc(peers, func(peer *process) bool { return peer.have.has(s.batch.First) })
		for origin, seq := range s.after {
			if ok = ok && p.have[origin] >= seq; !ok {
				break
			}
		}
		if ok {
			due = append(due, s.batch)
		}
	}
	if len(due) == 0 || p.w.rand.IntN(20) == 0 {
		return nil
	}
	return due[p.w.rand.IntN(len(due))]
}

// append adds the batch that choose returns under the world's lock, if the run is still going.
func (p *process) append(choose func() *disseminate.Batch) (b *disseminate.Batch) {
	p.writing.Lock()
	defer p.writing.Unlock()
	var entry eventlog.Entry
	p.w.mu.Lock()
	if p.host.run == p && !p.full.Load() {
		b = choose()
	}
	if b != nil {
		entry = eventlog.Entry{Record: &disseminate.Record{Batch: b}, Position: p.position(len(p.entries)), Time: time.Now()}
		entry.Age = time.Since(p.w.published[b])
		p.entries, p.have[b.First.Origin] = append(p.entries, entry), b.Last().Seq
	}
	p.w.mu.Unlock()
	if b != nil {
		p.Follow([]eventlog.Entry{entry})
	}
	return b
}

var errDisk = errors.New("the disk refused the write")

func (p *process) Publish(pub disseminate.Publication) (disseminate.Receipt, error) {
	time.Sleep(p.w.upTo(2 * time.Millisecond))
	b := p.append(func() *disseminate.Batch {
		origin := p.events
		if pub.Note {
			origin = p.notes
		}
		if p.broken.Load() {
			return nil
		}
		b := &disseminate.Batch{First: idset.ID{Origin: origin, Seq: p.have[origin] + 1}, Count: pub.Count, Member: p.name, Topic: pub.Topic, Body: pub.Body}
		p.w.sent, p.w.published[b] = append(p.w.sent, sent{b, maps.Clone(p.have)}), time.Now()
		return b
	})
	if b == nil {
		return disseminate.Receipt{}, errDisk
	}
	return disseminate.Receipt{ID: b.Last()}, nil
}

// publish publishes one batch, with an event for each key.
func (p *process) publish(topic string, keys ...string) {
	events := make([]eventlog.Event, len(keys))
	for i, key := range keys {
		events[i] = eventlog.Event{Key: key, Payload: []byte(topic + "/" + key)}
	}
	_, _ = p.Publish(disseminate.Publication{Topic: topic, Count: uint32(len(keys)), Body: eventlog.Pack(events)}) // world.sent has those that count
}

// dropAll lets retention take all that the log has.
func (h *host) dropAll(amnesia bool) {
	h.w.mu.Lock()
	defer h.w.mu.Unlock()
	h.dropped, h.amnesia = len(h.entries), amnesia
}

// dropUpTo lets it take the first few entries.
func (h *host) dropUpTo(count int) {
	h.w.mu.Lock()
	defer h.w.mu.Unlock()
	h.dropped = count
}

type playedReplica process

func (r *playedReplica) Ready() <-chan struct{} { return r.ready }
func (r *playedReplica) Behind() bool           { return r.behind.Load() }

func (r *playedReplica) Commit(topic string, note []byte, _ bool) error {
	_, err := (*process)(r).Publish(disseminate.Publication{Note: true, Topic: topic, Count: 1, Body: note})
	return err
}

// A host is an eventLog.

func (h *host) position(index int) uint64 {
	if index == 0 {
		return 0
	}
	return h.entries[index-1].End()
}

func (h *host) Bounds() (first, end uint64) {
	h.w.mu.Lock()
	defer h.w.mu.Unlock()
	return h.position(h.dropped), h.position(len(h.entries))
}

func (h *host) checkpoint(index int) *disseminate.Checkpoint {
	c, last := &disseminate.Checkpoint{Position: h.position(index)}, map[disseminate.Origin]*disseminate.Batch{}
	from := 0
	if h.amnesia {
		from = h.dropped
	}
	for _, entry := range h.entries[from:index] {
		last[entry.Batch.First.Origin] = entry.Batch
	}
	for origin, b := range last {
		c.Vector = append(c.Vector, disseminate.Source{Origin: origin, Member: b.Member, Seq: b.Last().Seq})
	}
	return c
}

func (h *host) Floor() (*disseminate.Checkpoint, error) {
	h.w.mu.Lock()
	defer h.w.mu.Unlock()
	return h.checkpoint(h.dropped), nil
}

func (h *host) Seek(past func(*disseminate.Checkpoint) bool) uint64 {
	const segment = 100
	h.w.mu.Lock()
	position := h.position(h.dropped)
	var checkpoints []*disseminate.Checkpoint
	for index := h.dropped + segment; index < len(h.entries); index += segment {
		checkpoints = append(checkpoints, h.checkpoint(index))
	}
	h.w.mu.Unlock()
	for ; len(checkpoints) > 0 && past(checkpoints[0]); checkpoints = checkpoints[1:] {
		position = checkpoints[0].Position
	}
	return position
}

func (h *host) reader() reader {
	return func(position uint64) ([]eventlog.Entry, uint64, *eventlog.Loss, error) {
		h.w.mu.Lock()
		defer h.w.mu.Unlock()
		if first := h.position(h.dropped); position < first {
			return nil, first, &eventlog.Loss{Floor: h.checkpoint(h.dropped)}, nil
		}
		from, _ := slices.BinarySearchFunc(h.entries, position+1, func(e eventlog.Entry, end uint64) int { return int(e.End() - end) })
		to := min(from+1+h.w.rand.IntN(30), len(h.entries))
		return slices.Clone(h.entries[from:to]), max(position, h.position(to)), nil, nil
	}
}
