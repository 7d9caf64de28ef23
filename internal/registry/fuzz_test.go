package registry

import (
	"encoding/json"
	"log/slog"
	"net/netip"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/fuzztest"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// peerEntry stands in FuzzRecords for the name of a table, when the record is one that a peer gossips.
const peerEntry = 0

var tableNames = []string{1: string(registrations), string(tagOverrides), string(drains), string(handovers)}

// FuzzRecords puts any record in the state file or among a peer's entries, and
// follows it into a catalog. The registry is never started, so no check runs.
func FuzzRecords(f *testing.F) {
	spec := catalog.Spec{ID: "web", Name: "www", Port: 80, Tags: []string{"v2"}, Meta: tags{"k": "v"}}
	bridged := catalog.Bridged{Name: "Old 1", Addr: netip.MustParseAddrPort("10.0.0.9:7946"), Tags: tags{"k": "v"}, Instances: []catalog.Spec{spec}}
	for _, e := range append(catalog.TagEntries(nil, tags{"zone": "a"}),
		catalogtest.Instance(spec, true), catalog.DrainEntry(true, "upgrade"), catalog.BridgedEntry("legacy", bridged)) {
		f.Add(uint8(peerEntry), e.Key, e.Value)
	}
	full := api.Registration{Name: "web", Port: 80, Address: "::1", Tags: spec.Tags, Meta: spec.Meta, Weight: new(7), Check: leased.Check}
	f.Add(uint8(1), "web", encoded(f, full))
	f.Add(uint8(2), selfKey, encoded(f, map[string]override{"zone": {}}))
	f.Add(uint8(3), selfKey, encoded(f, "upgrade"))
	f.Add(uint8(4), selfKey, encoded(f, handover{"boot", time.Now(), map[string]handedOver{"web": {Registration: full, Source: api.SourceHeld}}}))

	f.Fuzz(func(t *testing.T, table uint8, key string, value []byte) {
		fuzztest.BoundAllocation(t, 8<<20+1000*(len(key)+len(value)))
		entries := []swim.Entry{{Key: key, Value: value}}
		if table := int(table) % len(tableNames); table != peerEntry {
			entries = restored(t, store.Table[cbor.RawMessage](tableNames[table]).Put(key, value))
		}
		c := catalogtest.New()
		c.Join("a", "10.0.0.1")
		c.Write("a", entries...)
		all := catalog.Selection{Members: true, Instances: true}
		snapshot, _ := c.Snapshot(all)
		if _, err := json.Marshal(snapshot); err != nil {
			t.Fatal(err)
		}
		for _, e := range entries {
			c.Write("a", swim.Entry{Key: e.Key, Deleted: true})
		}
		if left, _ := c.Snapshot(all); len(left.Instances) > 0 {
			t.Fatalf("deleting the entries left %+v", left.Instances[0])
		}
	})
}

func encoded[V any](f *testing.F, value V) []byte {
	data, err := cbor.Marshal(value)
	if err != nil {
		f.Fatal(err)
	}
	return data
}

// restored returns the entries that a member starts with after an edit of its state file.
func restored(t *testing.T, edit store.Edit) []swim.Entry {
	disk, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close()
	if disk.Write(edit) != nil {
		return nil // not CBOR, or not a key
	}
	r, err := Open(Config{Store: disk, Catalog: catalog.New(), BootID: "boot", Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil
	}
	defer r.Close()
	return r.Entries()
}
