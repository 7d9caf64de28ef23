package kv

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/fuzztest"
)

// contested returns a member that holds a conflict, a plain key and a deleted one, and the peer that it is behind.
// Their ids are small, so that a fuzzer can hit them.
func contested(t rapid.TB) (m, peer *member) {
	m, peer = newMember(t, "a").setClock(2020), newMember(t, "b").setClock(2021)
	for i, each := range []*member{m, peer} {
		each.writer.last.Origin = disseminate.Origin(i + 1)
		each.put("k", each.state.self)
	}
	m.syncFrom(peer)
	m.put("plain", "v")
	m.put("gone", "v")
	peer.syncFrom(m)
	m.delete("gone")
	peer.put("k", "settled")
	peer.delete("plain")
	peer.put("new", "")
	return m, peer
}

// wantIdempotent applies an input twice, and then checks that a new member can still sync it all.
func wantIdempotent(t *testing.T, size int, apply func(*member)) {
	fuzztest.BoundAllocation(t, 4<<20+4000*size)
	m, _ := contested(t)
	apply(m)
	once := m.dump()
	if apply(m); m.dump() != once {
		t.Fatalf("once gives\n%s\nand twice\n%s", once, m.dump())
	}
	fresh := newMember(t, "c")
	if must(t, fresh.Merge(fresh.pagesFrom(m, 300))); fresh.dump() != once {
		t.Fatalf("it holds\n%s\nand passes on\n%s", once, fresh.dump())
	}
}

func FuzzNote(f *testing.F) {
	_, peer := contested(f)
	for _, entry := range peer.notes {
		f.Add(entry.Batch.Body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		wantIdempotent(t, len(body), func(m *member) { m.follow(noteEntry("b", 9, body)) })
	})
}

func FuzzPages(f *testing.F) {
	m, peer := contested(f)
	pages := m.pagesFrom(peer, 0)
	f.Add(pages[0], pages[1])
	f.Fuzz(func(t *testing.T, first, second []byte) {
		wantIdempotent(t, len(first)+len(second), func(m *member) {
			if before := m.dump(); m.Merge([][]byte{first, second}) != nil && m.dump() != before {
				t.Fatal("a sync that was refused changed the state")
			}
		})
	})
}

func FuzzSummary(f *testing.F) {
	m, peer := contested(f)
	_, cursor, _ := peer.Page(m.Summary(), nil, 0)
	f.Add(m.Summary(), cursor, 0)
	m.wholeBytes = 0
	f.Add(m.Summary(), []byte{2}, 0)
	f.Add(newMember(f, "c").Summary(), []byte{}, 1<<20)
	f.Fuzz(func(t *testing.T, summary, cursor []byte, room int) {
		fuzztest.BoundAllocation(t, 4<<20+4000*(len(summary)+len(cursor)))
		for range len(peer.notes) { // more than it has versions
			body, next, err := peer.Page(summary, cursor, room)
			if _, unreadable := gather([][]byte{body}); len(body) > 0 && unreadable != nil {
				t.Fatal(unreadable)
			}
			if cursor = next; err != nil || len(next) == 0 {
				return
			}
		}
		t.Fatal("the pages do not end")
	})
}
