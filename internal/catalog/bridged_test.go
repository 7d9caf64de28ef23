package catalog_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/swim"
)

var poolAddr = netip.MustParseAddrPort("10.0.1.1:7946")

// webInPool reports a member of the pool called legacy that serves web.
func webInPool(name string, status swim.Status) swim.Entry {
	spec, _ := web.Normalize()
	return catalog.BridgedEntry("legacy", catalog.Bridged{Name: name, Addr: poolAddr, Status: status, Instances: []catalog.Spec{spec}})
}

// twoBridges returns a cluster in which one and two both report old. Its clock is at 4.
func twoBridges() *catalogtest.Cluster {
	c := catalogtest.New()
	for i, name := range []string{"one", "two"} {
		c.Join(name, fmt.Sprint("10.0.0.", i+1))
		c.Write(name, webInPool("old", swim.Alive))
	}
	return c
}

func TestBridgesReportsBecomeOneMember(t *testing.T) {
	type cluster = *catalogtest.Cluster
	for name, test := range map[string]struct {
		act  func(cluster)
		want []string // the items about old
	}{
		"one bridge fails":      {func(c cluster) { c.SetStatus("one", swim.Failed) }, nil},
		"one bridge is cut off": {func(c cluster) { c.Write("one", webInPool("old", swim.Failed)) }, nil},
		"both bridging agents drain": {func(c cluster) {
			c.Write("one", catalog.DrainEntry(true, ""))
			c.Write("two", catalog.DrainEntry(true, ""))
		}, nil},
		"the last one left restarts": {func(c cluster) {
			c.SetStatus("one", swim.Left)
			c.SetStatus("two", swim.Restarting)
			c.Join("two", "10.0.0.2")
		}, nil},
		"both see it fail, and one sees it return": {
			func(c cluster) {
				c.Write("one", webInPool("old", swim.Failed))
				c.Write("two", webInPool("old", swim.Failed))
				c.Write("two", webInPool("old", swim.Alive))
			},
			[]string{"member.failed 6 two legacy", "service.down 6 two legacy", "member.alive 7 two legacy", "service.up 7 two legacy"},
		},
		"a bridge that is out of touch hides no failure": {
			func(c cluster) {
				c.Write("one", webInPool("old", swim.Suspect))
				c.Write("two", webInPool("old", swim.Failed))
			},
			[]string{"member.failed 6 two legacy", "service.down 6 two legacy"},
		},
		"a leave outranks a failure": {
			func(c cluster) {
				c.Write("one", webInPool("old", swim.Failed))
				c.Write("two", webInPool("old", swim.Left))
			},
			[]string{"member.left 6 two legacy", "service.down 6 two legacy"},
		},
		"the last bridge fails, and returns": {
			func(c cluster) {
				c.SetStatus("one", swim.Left)
				c.SetStatus("two", swim.Failed)
				c.SetStatus("two", swim.Alive)
			},
			[]string{"member.removed 6 accuser legacy", "service.down 6 accuser legacy", "member.joined 7 two legacy", "service.up 7 two legacy"},
		},
		"the host starts swimd, registers the service and leaves the pool": {
			func(c cluster) {
				c.Join("old", "10.0.1.1")
				c.Register("old", web)
				c.Write("one", webInPool("old", swim.Left))
				c.Write("two", catalog.BridgedRemoval("legacy", "old"))
			},
			[]string{"member.updated 5 old", "service.updated 6 old"},
		},
		"the host leaves the pool with nothing registered": {
			func(c cluster) {
				c.Join("old", "10.0.1.1")
				c.Write("one", webInPool("old", swim.Left))
				c.Write("two", webInPool("old", swim.Left))
			},
			[]string{"member.updated 5 old", "service.down 7 two legacy"},
		},
		"the host starts swimd and stops it": {
			func(c cluster) {
				c.Join("old", "10.0.1.1")
				c.SetStatus("old", swim.Left)
				c.SetStatus("old", swim.Removed)
			},
			[]string{"member.updated 5 old", "member.updated 6 old legacy"},
		},
		"a host in both fails without waiting for the pool": {
			func(c cluster) { c.Join("old", "10.0.1.1"); c.SetStatus("old", swim.Failed) },
			[]string{"member.updated 5 old", "member.failed 6 accuser", "service.down 6 accuser legacy"},
		},
		"a host in both drains": {
			func(c cluster) { c.Join("old", "10.0.1.1"); c.Write("old", catalog.DrainEntry(true, "")) },
			[]string{"member.updated 5 old", "member.updated 6 old", "service.down 6 old legacy"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := twoBridges()
			var got []string
			c.Observe(func(item api.Item) {
				stamp := fmt.Sprint(item.Type, " ", item.Lamport, " ", item.Origin, " ")
				if item.Instance != nil {
					got = append(got, strings.TrimSpace(stamp+item.Instance.Source))
				} else if item.Member.Name == "old" {
					got = append(got, strings.TrimSpace(stamp+item.Member.Source))
				}
			})
			test.act(c)
			if !slices.Equal(got, test.want) {
				t.Errorf("got %q\nwant %q", got, test.want)
			}
		})
	}
}

func TestAHostInBothKeepsItsPoolAddressForThePoolsInstances(t *testing.T) {
	c := twoBridges()
	c.Join("old", "10.0.0.9")
	if in := c.Service("web").Healthy[0]; in.Address != poolAddr.Addr() || !in.OwnAddress {
		t.Errorf("got %+v", in)
	}
	if m := c.Member("old"); m.Source != "" || m.Generation != 1 || !slices.Equal(m.Via, []string{"one", "two"}) {
		t.Errorf("got %+v", m.MemberDetail)
	}
}

func TestAnyNameAndTagsInAPoolGiveAUsableMember(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[aB_./-]{0,300}`),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	rapid.Check(t, func(t *rapid.T) {
		name, tags := text.Draw(t, "name"), rapid.MapOfN(text, text, 0, 3).Draw(t, "tags")
		tags["good"] = "kept"
		c := catalogtest.New()
		c.Join("the-bridge", "10.0.0.1")
		c.Write("the-bridge", catalog.BridgedEntry("legacy", catalog.Bridged{Name: name, Addr: poolAddr, Tags: tags}))
		all := c.Members().All
		if len(all) != 2 {
			t.Fatalf("%d members are listed", len(all))
		}
		m := all[slices.IndexFunc(all, func(m *api.Member) bool { return m.Source != "" })]
		if normal, err := catalog.MemberName(m.Name); err != nil || normal != m.Name || catalog.CheckTags(m.Tags) != nil || m.Tags["good"] != "kept" {
			t.Fatalf("got %+v", m)
		}
		if c.Write("the-bridge", catalog.BridgedRemoval("legacy", name)); c.Member(m.Name) != nil {
			t.Fatal("it cannot be removed")
		}
	})
}

func TestABridgesBadEntriesAreLeftOut(t *testing.T) {
	c := twoBridges()
	c.Write("one",
		catalog.BridgedEntry("legacy", catalog.Bridged{Name: "nowhere"}),
		catalog.BridgedEntry("legacy", catalog.Bridged{Name: "anywhere", Addr: netip.MustParseAddrPort("0.0.0.0:1")}),
		catalog.BridgedEntry("bad pool", catalog.Bridged{Name: "stray", Addr: poolAddr}),
		catalog.BridgedEntry("legacy", catalog.Bridged{Name: "my host!", Addr: poolAddr, Instances: []catalog.Spec{{ID: "web", Port: 99999}}}),
		swim.Entry{Key: catalog.BridgedRemoval("legacy", "old").Key, Value: []byte{0xff, 0}},
	)
	all := c.Members().All
	if len(all) != 4 || len(c.Service("web").All) != 1 {
		t.Fatalf("got %s", show(c))
	}
	if m := c.Member(all[0].Name); !strings.HasPrefix(m.Name, "my-host-") || m.NameInPool != "my host!" || !maps.Equal(m.Tags, map[string]string{}) {
		t.Errorf("got %+v", m.MemberDetail)
	}
}

func TestAChangeInAPoolCostsTheSameInALargeOne(t *testing.T) {
	cost := func(members int) uint64 {
		old := &swim.Member{Name: "bridge"}
		for i := range members {
			e := webInPool(fmt.Sprintf("m%04d", i), swim.Alive)
			old.Data.Entries = append(old.Data.Entries, &e)
		}
		c, next, failed := catalog.New(), *old, webInPool("m0000", swim.Failed)
		c.Apply([]swim.Change{{New: old}})
		next.Data.Entries = append([]*swim.Entry{&failed}, old.Data.Entries[1:]...)
		keys, items := []string{failed.Key}, 0
		c.Observe(func(api.Item) { items++ })
		defer func() {
			if items != 400 {
				t.Errorf("200 changes gave %d items", items)
			}
		}()
		return allocated(func() {
			for range 100 {
				c.Apply([]swim.Change{{Old: old, New: &next, Keys: keys}, {Old: &next, New: old, Keys: keys}})
			}
		})
	}
	if small, large := cost(2), cost(5000); large > 2*small {
		t.Errorf("the changes allocate %d bytes in a pool of 2, and %d in one of 5,000", small, large)
	}
}
