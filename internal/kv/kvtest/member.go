// Package kvtest gives tests real shared values over a played replica: a note
// is followed as soon as it is committed, and a sync happens when the test says.
package kvtest

import (
	"sync/atomic"
	"testing"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/kv"
	"github.com/swimd/swimd/internal/store"
)

// Member is one member's values. It is not ready until MarkReady.
type Member struct {
	*kv.Store
	// Refuse, if set, is the outcome of every commit.
	Refuse error

	t       testing.TB
	name    string
	ready   chan struct{}
	lamport atomic.Uint64
}

// New returns a member with a data folder of its own.
func New(t testing.TB, name string) *Member {
	t.Helper()
	disk, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close()
	m := &Member{t: t, name: name, ready: make(chan struct{})}
	if m.Store, err = kv.Open(disk, "default", name, played{m}); err != nil {
		t.Fatal(err)
	}
	return m
}

// MarkReady ends the wait for the first sync.
func (m *Member) MarkReady() *Member {
	close(m.ready)
	return m
}

// Set writes a value, and returns its tag.
func (m *Member) Set(key, value string) string {
	m.t.Helper()
	tag, err := m.Put(key, []byte(value), kv.Condition{})
	if err != nil {
		m.t.Fatal(err)
	}
	return tag
}

// SyncFrom takes in all that a peer has.
func (m *Member) SyncFrom(peer *Member) {
	m.t.Helper()
	var pages [][]byte
	var cursor []byte
	for summary := m.Summary(); ; {
		page, next, err := peer.Page(summary, cursor, 1<<20)
		if len(page) > 0 {
			pages = append(pages, page)
		}
		if cursor = next; err == nil && len(next) == 0 {
			err = m.Merge(pages)
		}
		if err != nil {
			m.t.Fatal(err)
		} else if len(next) == 0 {
			return
		}
	}
}

type played struct{ *Member }

func (p played) Ready() <-chan struct{} { return p.ready }

func (p played) Commit(topic string, note []byte, _ bool) error {
	if p.Refuse == nil {
		batch := &disseminate.Batch{First: disseminate.EventID{Origin: ^disseminate.Origin(0), Seq: 1}, Count: 1, Member: p.name, Lamport: p.lamport.Add(1), Topic: topic, Body: note}
		p.Follow([]eventlog.Entry{{Record: &disseminate.Record{Batch: batch}}})
	}
	return p.Refuse
}
