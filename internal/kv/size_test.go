package kv

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/idset"
	"github.com/swimd/swimd/internal/store"
)

const mostKeys = api.MaxValuesBytes / minCharge

// crowded returns a member with small values written in no order, and a dead id between each two live ones.
func crowded(t testing.TB, keys int) *member {
	m, id := newMember(t, "a"), newWriterID()
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(keys) {
		id.Seq += 2
		dead := idset.ID{Origin: id.Origin, Seq: id.Seq - 1}
		m.state.apply(delta{fmt.Sprintf("config:service-%06d", i), []idset.ID{dead}, &version{ID: id, Value: make([]byte, 16), Time: 1 << 60}}, Stamp{id.Seq, "a"})
	}
	m.publish()
	return m
}

func TestMoreKeysThanACBORArrayHoldsReachANewMemberInBoundedPages(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector makes it slow")
	}
	const keys = 131_072 + 1
	m, fresh := crowded(t, keys), newMember(t, "b")
	pages := fresh.pagesFrom(m, 1<<20)
	for _, page := range pages {
		if len(page) > 3<<19 {
			t.Errorf("a page has %d bytes", len(page))
		}
	}
	if must(t, fresh.Merge(pages)); fresh.Digest() != m.Digest() || fresh.View().Counts != (api.ValueCounts{Keys: keys, Bytes: keys * minCharge}) {
		t.Errorf("the new member holds %+v", fresh.View().Counts)
	}
}

func BenchmarkTheMostKeys(b *testing.B) {
	m := crowded(b, mostKeys)
	edits := m.Changes()
	disk, err := store.Open(b.TempDir())
	must(b, err)
	defer disk.Close()
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			must(b, disk.Write(edits...))
		}
	})
	b.Run("load", func(b *testing.B) {
		var loaded *member
		for b.Loop() {
			loaded = newMember(b, "a")
			must(b, loaded.load(disk))
		}
		held := liveHeap()
		runtime.KeepAlive(loaded)
		b.ReportMetric((held-liveHeap())/mostKeys, "B/key")
	})
	b.Run("sync", func(b *testing.B) {
		for b.Loop() {
			newMember(b, "b").syncFrom(m)
		}
	})
	behind := m.backup()
	m.put("config:service-000007", "v")
	b.Run("sync of one", func(b *testing.B) {
		for b.Loop() {
			behind.backup().syncFrom(m)
		}
	})
	b.Run("get", func(b *testing.B) {
		for b.Loop() {
			m.View().Get("config:service-123456").Tag()
		}
	})
	b.Run("put", func(b *testing.B) {
		for b.Loop() {
			m.put("config:service-123456", "value")
			m.notes = m.notes[:0]
		}
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
