package kv

import (
	"fmt"
	"testing"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/idset"
	"github.com/swimd/swimd/internal/store"
)

// aged returns a member that has seen many runs write, and holds the values of a few of them and many of its own.
func aged(t testing.TB, writers int) *member {
	m := newMember(t, "a")
	for i := range writers {
		id := idset.ID{Origin: newWriterID().Origin, Seq: 1}
		d := delta{Key: fmt.Sprint("old", i), Dead: []idset.ID{id}}
		if i < 2000 {
			d.Dead, d.Put = nil, &version{ID: id}
		}
		m.state.apply(d, Stamp{1, "a"})
	}
	for i := range 100 {
		m.put(fmt.Sprint("large", i), string(make([]byte, 4<<10)))
	}
	return m
}

func size(pages [][]byte) (largest, total int) {
	for _, page := range pages {
		largest, total = max(largest, len(page)), total+len(page)
	}
	return largest, total
}

func TestNoMessageGrowsWithTheRunsThatEverWrote(t *testing.T) {
	const room = 16 << 10
	m, fresh := aged(t, 20_000), newMember(t, "b")
	pages := fresh.pagesFrom(m, room)
	if largest, _ := size(pages); largest > 2*room || len(m.Summary()) > room {
		t.Errorf("a page has %d bytes, and a summary %d", largest, len(m.Summary()))
	}
	must(t, fresh.Merge(pages))

	m.put("large7", "changed")
	m.delete("old7")
	pages = fresh.pagesFrom(m, room)
	if _, total := size(pages); total > room {
		t.Errorf("a sync of two changes takes %d bytes", total)
	}
	if must(t, fresh.Merge(pages)); fresh.dump() != m.dump() || len(fresh.pagesFrom(m, room)) > 0 {
		t.Error("they still differ")
	}
}

func TestAKeyThatIsRewrittenBetweenPagesNeverGoesMissing(t *testing.T) {
	m, reader := newMember(t, "a"), newMember(t, "b")
	reader.wholeBytes = 0
	for run := range 40 {
		var pages [][]byte
		for summary, cursor := reader.Summary(), []byte(nil); pages == nil || cursor != nil; {
			if len(pages) < 5 {
				m.writer.last = idset.ID{Origin: disseminate.Origin(len(m.notes)*37 + 1)}
				m.put(fmt.Sprint(len(m.notes)%3), "v")
			}
			body, next, err := m.Page(summary, cursor, 0)
			must(t, err)
			pages, cursor = append(pages, body), next
		}
		before := reader.View().Counts.Keys
		if must(t, reader.Merge(pages)); reader.View().Counts.Keys < before {
			t.Fatalf("sync %d left %s", run, reader.dump())
		}
	}
	if reader.View().Counts.Keys != 3 {
		t.Errorf("it holds %s", reader.dump())
	}
}

func TestACheckpointSavesOnlyTheChangedPartOfALargeVector(t *testing.T) {
	disk, err := store.Open(t.TempDir())
	must(t, err)
	defer disk.Close()
	m := newMember(t, "a")
	m.put("saved while small", "v")
	must(t, disk.Write(m.Changes()...))
	m.syncFrom(aged(t, 3000))
	must(t, disk.Write(m.Changes()...))

	m.writer.last = newWriterID()
	m.put("k", "v")
	edits := m.Changes()
	alone, err := store.Open(t.TempDir())
	must(t, err)
	defer alone.Close()
	must(t, alone.Write(edits...))
	must(t, disk.Write(edits...))
	part, whole := newMember(t, "a"), newMember(t, "a")
	must(t, part.load(alone))
	must(t, whole.load(disk))
	if saved := part.View().seenCount; saved > 300 || whole.dump() != m.dump() {
		t.Errorf("it saved %d ids anew, and in all %d of %d", saved, whole.View().seenCount, m.View().seenCount)
	}
}

// BenchmarkAYearOfWriters has 5,000 members that all write, and restart once a week.
func BenchmarkAYearOfWriters(b *testing.B) {
	const writers = 5000 * 52
	empty := liveHeap()
	m := aged(b, writers)
	held := liveHeap() - empty
	sync := func(b *testing.B, to *member) {
		pages := to.pagesFrom(m, 1<<20)
		_, total := size(pages)
		b.ReportMetric(float64(total+len(pages)*len(to.Summary())), "B/sync")
		must(b, to.Merge(pages))
	}
	var peer *member
	b.Run("first sync", func(b *testing.B) {
		for b.Loop() {
			peer = newMember(b, "b")
			sync(b, peer)
		}
		b.ReportMetric(held/writers, "B/writer")
	})
	b.Run("sync of one", func(b *testing.B) {
		for b.Loop() {
			m.put("k", "v")
			sync(b, peer)
		}
	})
}
