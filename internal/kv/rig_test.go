package kv

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
)

// member is a store with a played replica, which follows each note at once and keeps it for the test to pass on.
type member struct {
	*Store
	t     rapid.TB
	notes []eventlog.Entry
	// commit, if set, is called first. After an error the note is kept, but not followed.
	commit func() error
}

var alwaysReady = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func newMember(t rapid.TB, name string) *member {
	m := &member{t: t}
	m.Store = newStore("default", name, m)
	return m
}

func (m *member) Ready() <-chan struct{} { return alwaysReady }

func (m *member) Commit(_ string, body []byte, _ bool) (err error) {
	if m.commit != nil {
		err = m.commit()
	}
	entry := noteEntry(m.state.self, uint64(len(m.notes)+1), body)
	if m.notes = append(m.notes, entry); err == nil {
		m.follow(entry)
	}
	return err
}

func noteEntry(origin string, lamport uint64, body []byte) eventlog.Entry {
	first := idset.ID{Origin: ^disseminate.Origin(0), Seq: 1}
	return eventlog.Entry{Record: &disseminate.Record{Batch: &disseminate.Batch{First: first, Count: 1, Member: origin, Lamport: lamport, Topic: topic, Body: body}}}
}

func (m *member) follow(entries ...eventlog.Entry) bool { return m.Follow(entries) }

func (m *member) setClock(year int) *member {
	m.writer.now = func() time.Time { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) }
	return m
}

// backup returns what another run would start from, if the disk were copied now.
func (m *member) backup() *member {
	restored := newMember(m.t, m.state.self)
	restored.state.View, restored.state.seen = m.state.View, *m.state.seen.snapshot()
	restored.state.tree = m.state.tree.Clone()
	restored.publish()
	return restored
}

func (m *member) put(key, value string) string {
	m.t.Helper()
	tag, err := m.Put(key, []byte(value), Condition{})
	must(m.t, err)
	return tag
}

func (m *member) delete(key string) {
	m.t.Helper()
	must(m.t, m.Delete(key, Condition{}))
}

// pagesFrom returns the pages of a whole sync.
func (m *member) pagesFrom(peer *member, room int) (pages [][]byte) {
	m.t.Helper()
	for summary, cursor := m.Summary(), []byte(nil); ; {
		body, next, err := peer.Page(summary, cursor, room)
		if must(m.t, err); len(body) > 0 {
			pages = append(pages, body)
		}
		if cursor = next; len(next) == 0 {
			return pages
		}
	}
}

func (m *member) syncFrom(peer *member) {
	m.t.Helper()
	must(m.t, m.Merge(m.pagesFrom(peer, 1<<20)))
}

// shown returns the values of a key's concurrent versions, as a reader gets them.
func (m *member) shown(key string) (values []string) {
	if e := m.View().Get(key); e != nil {
		for _, v := range e.Versions() {
			values = append(values, string(v.ValueBytes()))
		}
	}
	return values
}

func (m *member) want(key string, values ...string) {
	m.t.Helper()
	if got := m.shown(key); !slices.Equal(got, values) {
		m.t.Fatalf("%s shows %.40q for %s, want %.40q", m.state.self, got, key, values)
	}
}

// dump spells out all the state, and checks the figures that are kept up as it changes.
func (m *member) dump() string {
	m.t.Helper()
	var text strings.Builder
	var counts api.ValueCounts
	var sum uint64
	var sums [shards]uint64
	seen, _ := m.state.seen.snapshot().whole(math.MaxInt)
	view := m.View()
	for e := range view.List(Under()) {
		fmt.Fprintf(&text, "%q %s %v\n", e.key, e.Tag(), e.versions)
		counts = api.ValueCounts{Keys: counts.Keys + 1, Bytes: counts.Bytes + e.Size(), Conflicts: counts.Conflicts + min(len(e.Versions())-1, 1)}
		for _, v := range e.versions {
			sums[shardOf(v.ID.Origin)] ^= hashID(v.ID)
			if sum ^= hashID(v.ID); !seen.Has(v.ID) {
				m.t.Fatalf("%v is live and not seen", v.ID)
			}
		}
	}
	for i, want := range sums {
		if m.state.seen[i].live != want {
			m.t.Fatalf("shard %d has the sum %d, and holds %d", i, m.state.seen[i].live, want)
		}
	}
	if counts != view.Counts || sum != view.sum || seen.Len() != view.seenCount {
		m.t.Fatalf("the view says %+v, and holds %+v, sum %d and %d ids", view, counts, sum, seen.Len())
	}
	return fmt.Sprint(text.String(), slices.Collect(seen.Spans()), m.Digest())
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
