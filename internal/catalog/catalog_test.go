package catalog_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/swim"
)

var web = catalog.Spec{ID: "web", Port: 80}

// oneWeb returns a cluster in which member a serves web. Its clock is at 2.
func oneWeb() *catalogtest.Cluster {
	c := catalogtest.New()
	c.Join("a", "10.0.0.1")
	c.Register("a", web)
	return c
}

func TestChangesAreReportedWithTheirCausesStamp(t *testing.T) {
	type cluster = *catalogtest.Cluster
	for name, test := range map[string]struct {
		act  func(cluster)
		want []string
	}{
		"a suspect is still served": {
			func(c cluster) { c.SetStatus("a", swim.Suspect); c.SetStatus("a", swim.Alive) },
			[]string{"member.suspect 3 accuser", "member.alive 4 a"},
		},
		"the same run returns": {
			func(c cluster) { c.SetStatus("a", swim.Failed); c.SetStatus("a", swim.Alive) },
			[]string{"member.failed 3 accuser", "service.down 3 accuser: member failed", "member.alive 4 a", "service.up 4 a"},
		},
		"a new run returns": {
			func(c cluster) { c.SetStatus("a", swim.Left); c.Join("a", "10.0.0.1") },
			[]string{"member.left 3 a", "service.down 3 a: member left", "member.joined 4 a", "service.up 4 a"},
		},
		"a restart is silent": {
			func(c cluster) { c.SetStatus("a", swim.Restarting); c.Join("a", "10.0.0.1") }, nil,
		},
		"a restart on a new address moves its instances": {
			func(c cluster) { c.Join("a", "10.0.0.2") },
			[]string{"member.updated 3 a", "service.updated 3 a"},
		},
		"a removal takes the instances too": {
			func(c cluster) { c.SetStatus("a", swim.Removed); c.SetStatus("a", swim.Removed) },
			[]string{"member.removed 3 a", "service.down 3 a: deregistered"},
		},
		"draining": {
			func(c cluster) {
				c.Write("a", catalog.DrainEntry(true, ""))
				c.Write("a", catalog.DrainEntry(false, ""))
			},
			[]string{"member.updated 3 a", "service.down 3 a: member draining", "member.updated 4 a", "service.up 4 a"},
		},
		"a check fails, and its instance is then deregistered": {
			func(c cluster) {
				c.Write("a", catalogtest.Instance(web, false))
				c.Write("a", catalog.InstanceRemoval("web"))
			},
			[]string{"service.down 3 a: check not passing"},
		},
		"an id moves to another service": {
			func(c cluster) { c.Register("a", catalog.Spec{ID: "web", Name: "www", Port: 80}) },
			[]string{"service.down 3 a: deregistered", "service.up 3 a"},
		},
		"a shaky member": {
			func(c cluster) {
				c.Change("a", func(m *swim.Member) { m.State = swim.State{Shaky: true, Lamport: 3} })
			},
			[]string{"member.updated 3 a"},
		},
		"a verdict that crossed a write does not make the stamp fall": {
			func(c cluster) {
				c.Change("a", func(m *swim.Member) {
					m.State = swim.State{Status: swim.Suspect, Lamport: 1, Verdict: &swim.Verdict{Accuser: "b"}}
				})
			},
			[]string{"member.suspect 2 b"},
		},
		"entries of a later version are skipped": {
			func(c cluster) { c.Write("a", swim.Entry{Key: "z", Value: []byte{1}}) }, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := oneWeb()
			var got []string
			c.Observe(func(item api.Item) {
				line := fmt.Sprint(item.Type, " ", item.Lamport, " ", item.Origin)
				if item.Type == api.ServiceDown {
					line += ": " + string(item.Instance.Reason)
				}
				got = append(got, line)
			})
			test.act(c)
			if !slices.Equal(got, test.want) {
				t.Errorf("got %q\nwant %q", got, test.want)
			}
		})
	}
}

func TestAFailedMembersInstancesNeverReadHealthy(t *testing.T) {
	c := oneWeb()
	c.SetStatus("a", swim.Failed)
	c.Register("a", catalog.Spec{ID: "late", Name: "web", Port: 81})
	if s := c.Service("WEB"); len(s.All) != 2 || len(s.Healthy) != 0 || s.All[0].Reason != api.ReasonFailed {
		t.Errorf("got %d instances, %d healthy, the first %+v", len(s.All), len(s.Healthy), s.All[0])
	}
	if got, want := c.Services(), []api.Service{{Name: "web", Instances: 2}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestACheckResultSurvivesDraining(t *testing.T) {
	c := oneWeb()
	c.Write("a", catalog.DrainEntry(true, "upgrade"))
	c.Write("a", catalogtest.Instance(web, false))
	if m := c.Member("a"); !m.Draining || m.DrainReason != "upgrade" {
		t.Errorf("got %+v", m.Member)
	}
	c.Write("a", catalog.DrainEntry(false, ""))
	if in := c.Service("web").All[0]; in.Healthy || in.Reason != api.ReasonCheck {
		t.Errorf("got %+v", in)
	}
}

func TestAPeersBadEntriesAreLeftOut(t *testing.T) {
	c := oneWeb()
	c.Write("a", append(catalog.TagEntries(nil, map[string]string{"zone": "1", "bad": "\xff", "": "x"}),
		catalog.InstanceEntry(catalog.Spec{ID: "big", Name: "web", Port: 99999}, true),
		catalog.InstanceEntry(catalog.Spec{ID: "WEB", Name: "web", Port: 81}, true),
		catalog.InstanceEntry(catalog.Spec{ID: "host", Name: "web", Port: 81, Address: "nowhere"}, true),
		catalog.InstanceEntry(catalog.Spec{ID: "spaced", Name: "my web", Port: 81}, true),
		swim.Entry{Key: catalog.InstanceRemoval("junk").Key, Value: []byte{0xff, 0}},
	)...)
	if got, want := c.Services(), []api.Service{{Name: "web", Instances: 1, Healthy: 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := c.Member("a").Tags; !maps.Equal(got, map[string]string{"zone": "1"}) {
		t.Errorf("got tags %q", got)
	}
}

func TestHistoryKeepsTheLatestVerdictsAndTheirAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := oneWeb()
		for range 10 {
			c.SetStatus("a", swim.Suspect)
			c.SetStatus("a", swim.Alive)
		}
		c.Change("a", func(m *swim.Member) {
			m.Age = time.Hour
			m.State = swim.State{Status: swim.Failed, Lamport: 99, Verdict: &swim.Verdict{
				Accuser: "b", Cause: swim.Crashed, Silence: 60 * time.Millisecond,
				Testimony: []swim.Testimony{{Witness: "b", Pings: 3, Dial: swim.Refused}},
			}}
		})
		want := api.StatusChange{
			Status: api.Failed, Time: time.Now().UTC().Add(-time.Hour), Lamport: 99, Origin: "b",
			Evidence: &api.Evidence{Cause: "crashed", SilenceMS: 60, Witnesses: []api.Witness{{Name: "b", Pings: 3, Dial: "refused"}}},
		}
		m := c.Member("A")
		if len(m.History) != 8 || !reflect.DeepEqual(m.History[7], want) || !m.Since.Equal(want.Time) {
			t.Errorf("got %+v since %v, want 8 that end with %+v", m.History, m.Since, want)
		}
	})
}

func TestASnapshotIsCurrentUntilItsOwnSubjectChanges(t *testing.T) {
	c := oneWeb()
	service, members, member := c.Service("web"), c.Members(), c.Member("a")
	c.Register("a", catalog.Spec{ID: "db", Port: 5432})
	if c.Service("web") != service || c.Members() != members || !member.Current() {
		t.Error("another service's change outdated a snapshot")
	}
	c.Write("a", catalog.TagEntries(nil, map[string]string{"zone": "1"})...)
	if !service.Current() || members.Current() || member.Current() || len(members.All[0].Tags) != 0 {
		t.Error("a tag must outdate the member's snapshots, only those, and without altering them")
	}
	c.Write("a", catalog.InstanceRemoval("web"))
	c.Register("a", web)
	if service.Current() {
		t.Error("a snapshot is current although its service went and came back")
	}
}

// show returns all that readers see, but for times.
func show(c *catalogtest.Cluster) string {
	var all struct {
		Members   []api.Member
		Services  []api.Service
		Instances [][]*api.Instance
	}
	for i, m := range c.Members().All {
		all.Members = append(all.Members, *m)
		all.Members[i].Since = time.Time{}
	}
	all.Services = c.Services()
	for _, s := range all.Services {
		all.Instances = append(all.Instances, c.Service(s.Name).All, c.Service(s.Name).Healthy)
	}
	text, _ := json.Marshal(all)
	return string(text)
}

func TestChangesAddUpToWhatANewcomerSees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := catalogtest.New()
		t.Repeat(map[string]func(*rapid.T){"change": c.RandomChange, "": func(t *rapid.T) {
			if got, want := show(c), show(c.Newcomer()); got != want {
				t.Fatalf("got  %s\nwant %s", got, want)
			}
		}})
	})
}

func TestEveryFieldOfAnInstanceCanBeChangedAlone(t *testing.T) {
	for _, spec := range []catalog.Spec{
		{Port: 81}, {Protocol: "udp"}, {Address: "10.0.0.1"}, {Tags: []string{"v2"}},
		{Meta: map[string]string{"k": "v"}}, {Weight: 1}, {Priority: 1},
	} {
		c := oneWeb()
		before := c.Service("web")
		spec.ID, spec.Port = web.ID, max(spec.Port, web.Port)
		if c.Register("a", spec); reflect.DeepEqual(c.Service("web").All, before.All) {
			t.Errorf("%+v changed nothing", spec)
		}
	}
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// joins returns the first sight of members that each run the same services.
func joins(members, services int) []swim.Change {
	var data swim.Data
	for i := range services {
		e := catalogtest.Instance(catalog.Spec{ID: fmt.Sprintf("s%04d", i), Port: 80}, true)
		data.Entries = append(data.Entries, &e)
	}
	changes := make([]swim.Change, members)
	for i := range changes {
		changes[i].New = &swim.Member{Name: fmt.Sprint("m", i), Addr: netip.MustParseAddrPort("10.0.0.1:7950"), Data: data}
	}
	return changes
}

func TestOneChangeCostsTheSameInALargeCatalog(t *testing.T) {
	cost := func(members, services int) uint64 {
		c, changes := catalog.New(), joins(members, services)
		c.Apply(changes)
		old, failing := changes[0].New, catalogtest.Instance(catalog.Spec{ID: "s0000", Port: 80}, false)
		next := *old
		next.Data.Entries = append([]*swim.Entry{&failing}, old.Data.Entries[1:]...)
		keys := []string{failing.Key}
		return allocated(func() {
			for range 100 {
				c.Apply([]swim.Change{{Old: old, New: &next, Keys: keys}, {Old: &next, New: old, Keys: keys}})
			}
		})
	}
	if small, large := cost(2, 1), cost(50, 1000); large > 2*small {
		t.Errorf("the changes allocate %d bytes among 2 instances, and %d among 50,000", small, large)
	}
}

func TestLoadingOneHugeServiceIsLinear(t *testing.T) {
	cost := func(members int) uint64 {
		changes := joins(members, 3)
		return allocated(func() { catalog.New().Apply(changes) })
	}
	if small, large := cost(500), cost(5000); large > 15*small {
		t.Errorf("500 members allocate %d bytes, and 5,000 allocate %d", small, large)
	}
}

func TestFiveThousandMembersTakeLittleMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	c, changes := catalog.New(), joins(5000, 3)
	before := heap()
	c.Apply(changes)
	if used := heap() - before; used > 10<<20 {
		t.Errorf("the catalog takes %d KiB", used>>10)
	}
	runtime.KeepAlive(c)
	runtime.KeepAlive(changes)
}
