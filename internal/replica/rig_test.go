package replica

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

const savedWords store.Table[bool] = "words"

// words is the simplest Part: a set that only grows. A note is one word.
type words struct {
	mu       sync.Mutex
	set      map[string]bool
	unsaved  []store.Edit
	followed int
	// slow is how long a page takes to make.
	slow time.Duration
	// pageBytes, if set, is the most room that a page gets.
	pageBytes int
}

func (w *words) Topic() string   { return "words" }
func (w *words) Summary() []byte { return []byte(w.String()) }
func (w *words) Digest() uint32  { return crc32.ChecksumIEEE(w.Summary()) }

func (w *words) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(slices.Sorted(maps.Keys(w.set)), " ")
}

func (w *words) add(text []byte) {
	for word := range strings.FieldsSeq(string(text)) {
		w.set[word], w.unsaved = true, append(w.unsaved, savedWords.Put(word, true))
	}
}

func (w *words) Follow(entries []eventlog.Entry) (changed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range entries {
		if note := Note(entry, w.Topic()); note != nil {
			w.add(note.Body)
			w.followed, changed = w.followed+1, true
		}
	}
	return changed
}

func (w *words) Changes() (edits []store.Edit) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edits, w.unsaved = w.unsaved, nil
	return edits
}

func (w *words) Page(summary, cursor []byte, room int) (page, next []byte, _ error) {
	time.Sleep(w.slow)
	theirs := strings.Fields(string(summary))
	room = min(room, cmp.Or(w.pageBytes, room))
	for word := range strings.FieldsSeq(w.String()) {
		if word < string(cursor) || slices.Contains(theirs, word) {
			continue
		} else if len(page) > 0 && len(page)+len(word) > room {
			return page, []byte(word), nil
		}
		page = append(page, word+" "...)
	}
	return page, nil, nil
}

func (w *words) Merge(pages [][]byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add(slices.Concat(pages...))
	return nil
}

// network carries letters between hosts, and nothing else: no note spreads. It is for a bubble of virtual time.
type network struct {
	t *testing.T

	mu      sync.Mutex
	hosts   []*host
	letters int
	// largest is the size of the largest letter that arrives.
	largest int
	// loses, if set, says which other letters do not.
	loses func(from, to *host) bool
}

func inBubble(t *testing.T, test func(*testing.T, *network)) {
	synctest.Test(t, func(t *testing.T) { test(t, &network{t: t, largest: 2 * maxRoom}) })
}

func (n *network) limit(size int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.largest = size
}

func (n *network) lose(which func(from, to *host) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.loses = which
}

// between picks the letters that pass between two hosts, either way.
func between(a, b *host) func(from, to *host) bool {
	return func(from, to *host) bool { return from == a && to == b || from == b && to == a }
}

func (n *network) sent() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.letters
}

// pass lets virtual time go by.
func pass(wait time.Duration) {
	time.Sleep(wait)
	synctest.Wait()
}

// ping shows each of two hosts the other's digest, once a second.
func ping(a, b *host, times int) {
	for range times {
		meet(a, b)
		pass(time.Second)
	}
}

func meet(a, b *host) {
	a.Compare(b.id, b.announced())
	b.Compare(a.id, a.announced())
}

// host is a data folder with a real store and log, and the Cluster of its replica.
type host struct {
	*Replica
	*network
	id    swim.ID
	dir   string
	words *words
	kill  func()
	// slow and pageBytes are for the words of each run.
	slow      time.Duration
	pageBytes int

	running  bool
	listed   swim.Member
	digest   uint32
	asked    int
	caughtUp int
}

func (n *network) add() *host {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := &host{network: n, id: swim.ID(len(n.hosts)), dir: n.t.TempDir(), kill: func() {}}
	h.listed = swim.Member{ID: h.id, Name: fmt.Sprint("m", h.id)}
	n.hosts = append(n.hosts, h)
	n.t.Cleanup(func() {
		h.kill()
		pass(h.slow)
	})
	return h
}

// declare gives the host a status in the eyes of all.
func (h *host) declare(status swim.Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listed.State.Status = status
	for _, other := range h.hosts {
		if other.running {
			other.MembersChanged([]swim.Change{{New: new(h.listed)}})
		}
	}
}

// start kills any earlier run, which gets no chance to save.
func (h *host) start() *host {
	h.kill()
	disk, err := store.Open(h.dir)
	must(h.t, err)
	log, err := eventlog.Open(h.dir, "default")
	must(h.t, err)
	saved, err := savedWords.Load(disk)
	must(h.t, err)
	r, part := New(disk, "default", log, slog.New(slog.DiscardHandler)), &words{set: saved, slow: h.slow, pageBytes: h.pageBytes}
	must(h.t, r.Load(h.listed.Run.Generation > 0, part))
	r.OnCaughtUp(func() { h.caughtUp++ })
	ctx, cancel := context.WithCancel(context.Background())
	h.mu.Lock()
	h.Replica, h.words, h.digest, h.caughtUp, h.running = r, part, 0, 0, true
	h.listed.Run.Generation++
	for _, other := range h.hosts {
		r.MembersChanged([]swim.Change{{New: new(other.listed)}})
	}
	h.mu.Unlock()
	h.declare(swim.Alive)
	h.kill = func() {
		cancel()
		h.mu.Lock()
		h.running = false
		h.mu.Unlock()
		synctest.Wait()
		log.Close()
		disk.Close()
	}
	h.cut(0)
	r.Start(ctx, run{h, ctx})
	synctest.Wait()
	return h
}

// cut drops some of the log's segments, and begins one.
func (h *host) cut(drop int) {
	_, end := h.eventLog.Bounds()
	_, err := h.eventLog.Write(&disseminate.Write{Drop: drop, Start: &disseminate.Checkpoint{Position: end}})
	must(h.t, err)
}

func (h *host) record(r *disseminate.Record) error {
	_, err := h.eventLog.Write(&disseminate.Write{Records: []*disseminate.Record{r}})
	return err
}

func (h *host) write(text string) { must(h.t, h.Commit("words", []byte(text), false)) }

func (h *host) want(text string) {
	h.t.Helper()
	if got := h.words.String(); got != text {
		h.t.Fatalf("host %d holds %.80q, want %.80q", h.id, got, text)
	}
}

func (h *host) wantReady(ready, behind bool) {
	h.t.Helper()
	got := false
	select {
	case <-h.Ready():
		got = true
	default:
	}
	if got != ready || h.Behind() != behind {
		h.t.Fatalf("host %d is ready %t and behind %t, want %t and %t", h.id, got, h.Behind(), ready, behind)
	}
}

func (h *host) Publish(p disseminate.Publication) (disseminate.Receipt, error) {
	_, end := h.eventLog.Bounds()
	first := disseminate.EventID{Origin: ^disseminate.Origin(0), Seq: end + 1}
	return disseminate.Receipt{}, h.record(&disseminate.Record{Batch: &disseminate.Batch{First: first, Count: 1, Topic: p.Topic, Body: p.Body}})
}

// run is a host until it is killed.
type run struct {
	*host
	ctx context.Context
}

func (r run) Mail(peer swim.ID, letter []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	to := r.hosts[peer]
	if r.letters++; len(letter) <= r.largest && r.ctx.Err() == nil && to.running && (r.loses == nil || !r.loses(r.host, to)) {
		to.Receive(r.id, letter)
	}
}

func (h *host) SetStateDigest(digest uint32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.digest = digest
}

func (h *host) announced() uint32 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.digest
}

// AnyPeer takes the others in turn, from the next host on.
func (h *host) AnyPeer(except map[swim.ID]bool) (swim.ID, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for range h.hosts {
		h.asked++
		if peer := h.hosts[(int(h.id)+h.asked)%len(h.hosts)]; peer != h && peer.listed.State.Status.Live() && !except[peer.id] {
			return peer.id, true
		}
	}
	return 0, false
}

func (h *host) Synced() <-chan struct{} {
	synced := make(chan struct{})
	close(synced)
	return synced
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
