package replica

import (
	"context"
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
}

func inBubble(t *testing.T, test func(*testing.T, *network)) {
	synctest.Test(t, func(t *testing.T) { test(t, &network{t: t, largest: 2 * maxRoom}) })
}

func (n *network) limit(size int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.largest = size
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
		a.Compare(b.id, b.announced())
		b.Compare(a.id, a.announced())
		pass(time.Second)
	}
}

// host is a data folder with a real store and log, and the Cluster of its replica.
type host struct {
	*Replica
	*network
	id    swim.ID
	dir   string
	words *words
	kill  func()

	digest   uint32
	asked    int
	caughtUp int
}

func (n *network) add() *host {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := &host{network: n, id: swim.ID(len(n.hosts)), dir: n.t.TempDir(), kill: func() {}}
	n.hosts = append(n.hosts, h)
	n.t.Cleanup(func() { h.kill() })
	return h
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
	r, part := New(disk, "default", log, slog.New(slog.DiscardHandler)), &words{set: saved}
	must(h.t, r.Load(part))
	r.OnCaughtUp(func() { h.caughtUp++ })
	ctx, cancel := context.WithCancel(context.Background())
	h.mu.Lock()
	h.Replica, h.words, h.digest, h.caughtUp = r, part, 0, 0
	h.mu.Unlock()
	h.kill = func() {
		cancel()
		synctest.Wait()
		log.Close()
		disk.Close()
	}
	h.cut(0)
	r.Start(ctx, h)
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

func (h *host) Mail(peer swim.ID, letter []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.letters++; len(letter) <= h.largest && h.hosts[peer].Replica != nil {
		h.hosts[peer].Receive(h.id, letter)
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
		if peer := h.hosts[(int(h.id)+h.asked)%len(h.hosts)]; peer != h && !except[peer.id] {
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
