package feed

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/kv"
	"github.com/swimd/swimd/internal/kv/kvtest"
)

var nothing catalog.Selection

func newFeedWithValues(t *testing.T) (*catalogtest.Cluster, *kvtest.Member, *Feed) {
	c, f := newFeed()
	values := kvtest.New(t, "a").MarkReady()
	return c, values, f.WithValues(values.Store)
}

func TestASnapshotAndItsItemsAddUpToTheValues(t *testing.T) {
	// The same members serve every run, since each takes a data folder to make.
	c, values, f := newFeedWithValues(t)
	peer, keys := kvtest.New(t, "peer").MarkReady(), rapid.SampledFrom([]string{"a", "ab", "abc", "b", "é"})
	rapid.Check(t, func(t *rapid.T) {
		sel := rapid.SampledFrom([]catalog.Selection{nothing, everything}).Draw(t, "selection")
		prefixes := rapid.SampledFrom([][]string{{""}, {"ab"}, {"é", "a", "abc"}}).Draw(t, "prefixes")
		s, cursor, held := f.Subscribe(sel, "", prefixes...), "", map[string]string(nil)
		defer func() { s.Close() }()
		anyone := rapid.SampledFrom([]*kvtest.Member{values, peer})
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) { anyone.Draw(t, "writer").Set(keys.Draw(t, "key"), "v") },
			"delete": func(t *rapid.T) {
				if err := anyone.Draw(t, "writer").Delete(keys.Draw(t, "key"), kv.Condition{}); err != nil {
					t.Fatal(err)
				}
			},
			"sync":      func(*rapid.T) { values.SyncFrom(peer); peer.SyncFrom(values) },
			"churn":     func(*rapid.T) { churn(c, 1) },
			"reconnect": func(*rapid.T) { s.Close(); s = f.Subscribe(sel, cursor, prefixes...) },
			"read": func(t *rapid.T) {
				frames := drain(s)
				read := rapid.IntRange(0, len(frames)).Draw(t, "before the connection breaks")
				for _, frame := range frames[:read] {
					held, cursor = applyValues(t, held, decode(t, frame)), frame.Cursor
				}
				if read < len(frames) {
					s.Close()
					s = f.Subscribe(sel, cursor, prefixes...)
					return
				}
				want := map[string]string{}
				for e := range values.View().List(kv.Under(prefixes...)) {
					want[e.Value().Key] = e.Tag()
				}
				if !maps.Equal(held, want) {
					t.Fatalf("the reader holds %v, and the store %v", held, want)
				}
			},
		})
	})
}

// applyValues fails on a second snapshot, and on an item that changes nothing.
func applyValues(t *rapid.T, held map[string]string, item api.Item) map[string]string {
	switch {
	case item.Type == api.Snapshot && held == nil:
		held = map[string]string{}
		for _, v := range item.Values {
			held[v.Key] = v.Version
		}
	case item.Type == api.ValueSet && held[item.Key] != item.Version:
		held[item.Key] = item.Version
	case item.Type == api.ValueDeleted && held[item.Key] != "":
		delete(held, item.Key)
	case item.Instance == nil:
		t.Fatalf("%+v does not follow from %v", item, held)
	}
	return held
}

func TestAFloodOfLargeValuesCostsOtherReadersNothing(t *testing.T) {
	c, values, f := newFeedWithValues(t)
	members, quiet, both := f.Subscribe(everything, ""), f.Subscribe(nothing, "", "quiet"), f.Subscribe(everything, "", "")
	old := drain(members)[0].Cursor
	drain(quiet)
	drain(both)
	churn(c, 1)
	for range 2 * keptValueBytes / api.MaxValue {
		values.Set("loud", strings.Repeat("x", api.MaxValue))
	}
	if kept := len(f.valueRing.entries); kept*api.MaxValue > keptValueBytes || len(quiet.Ready()) > 0 {
		t.Errorf("the ring holds %d large values, or woke a reader of others", kept)
	}
	values.Set("quiet", "")
	wantTypes(t, drain(members), api.ServiceUp)
	wantTypes(t, drain(quiet), api.ValueSet)
	wantTypes(t, drain(both), api.ServiceUp, api.Snapshot)
	wantTypes(t, drain(f.Subscribe(everything, old, "quiet")), api.Snapshot) // that cursor says nothing of values
	churn(c, 1)
	values.Set("quiet", "")
	wantTypes(t, drain(both), api.ServiceUpdated, api.ValueSet)
}

func TestNoWriteFallsBetweenASnapshotAndTheStream(t *testing.T) {
	_, values, f := newFeedWithValues(t)
	const last = 2000
	values.Set("k", "0")
	go func() {
		for i := range last {
			values.Set("k", fmt.Sprint(i+1))
		}
	}()
	for count := 0; count < last; {
		s := f.Subscribe(nothing, "", "")
		if count, _ = strconv.Atoi(*decode(t, s.Next()[0]).Values[0].Value); count < last {
			<-s.Ready()
			if next := decode(t, s.Next()[0]); *next.Value != fmt.Sprint(count+1) {
				t.Fatalf("the snapshot with %d is followed by %s", count, *next.Value)
			}
		}
		s.Close()
	}
}
