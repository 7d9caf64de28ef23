package catalog_test

import (
	"encoding/json"
	"net/netip"
	"testing"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/fuzztest"
	"github.com/swimd/swimd/swim"
)

// FuzzEntries has a peer write any entry, and then delete it. Whatever that
// lists keeps the rules of a local registration, and goes with the entry.
func FuzzEntries(f *testing.F) {
	spec := catalog.Spec{ID: "db-a", Name: "db", Port: 5432, Protocol: "udp", Address: "fd00::1", Tags: []string{"v2"}, Meta: map[string]string{"a": "b"}}
	bridged := catalog.Bridged{Name: "Old 1", Addr: netip.MustParseAddrPort("10.0.1.1:7946"), Tags: spec.Meta, Instances: []catalog.Spec{spec}}
	seeds := catalog.TagEntries(nil, spec.Meta)
	for _, e := range append(seeds, catalogtest.Instance(spec, false), catalog.BridgedEntry("legacy", bridged), catalog.DrainEntry(true, "why")) {
		f.Add(e.Key, e.Value)
	}
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		fuzztest.BoundAllocation(t, 4<<20+1000*(len(key)+len(value)))
		c := catalogtest.New()
		c.Join("peer", "10.0.0.1")
		c.Write("peer", swim.Entry{Key: key, Value: value})
		if _, err := json.Marshal(c.Members().All); err != nil {
			t.Fatal(err)
		}
		for _, service := range c.Services() {
			for _, in := range c.Service(service.Name).All {
				listed := catalog.Spec{ID: in.ID, Name: in.Service, Port: int(in.Port), Protocol: in.Protocol, Tags: in.Tags, Meta: in.Meta}
				if _, err := listed.Normalize(); err != nil || !in.Address.IsValid() || c.Member(in.Member) == nil {
					t.Fatalf("listed %+v: %v", in, err)
				}
			}
		}
		c.Write("peer", swim.Entry{Key: key, Deleted: true})
		if peer := c.Member("peer"); len(c.Services()) > 0 || len(peer.Tags) > 0 || len(c.Members().All) > 1 {
			t.Fatalf("there remain %+v and %+v", c.Services(), c.Members().All)
		}
	})
}
