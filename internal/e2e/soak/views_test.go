//go:build e2e

package soak

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

// view describes each member by its name, and each healthy instance by "member/id".
type view map[string]string

func (v view) addMember(m *api.Member) { v[m.Name] = fmt.Sprint(m.Addr.Addr(), m.Status, m.Tags) }

func (v view) addInstance(in *api.Instance) { v[instanceKey(in)] = fmt.Sprint(in.Address, in.Port) }

func instanceKey(in *api.Instance) string { return in.Member + "/" + in.ID }

func (v view) check(source string, want view) error {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(v))) {
		if v[key] != want[key] {
			return fmt.Errorf("%s has %s as %q, not %q", source, key, v[key], want[key])
		}
	}
	return nil
}

// truth is made from what was acknowledged, so views that agree on something wrong do not pass.
func (s *soak) truth() view {
	v := view{}
	for _, m := range s.members {
		v.addMember(&api.Member{Name: m.spec.Name, Addr: netip.AddrPortFrom(m.host.Addr, 0), Status: api.Alive, Tags: m.written.tags})
		for id, port := range m.written.ports {
			v.addInstance(&api.Instance{Member: m.spec.Name, ID: id, Address: m.host.Addr, Port: uint16(port)})
		}
	}
	return v
}

// fillFeeds fills the 8,192 changes that an agent keeps for resuming subscribers.
// Under the load that takes a quarter of an hour, and looks like a leak in any run longer than a minute.
func (s *soak) fillFeeds() {
	const instances, cycles = 1000, 5
	ballast := make([]fleet.Instance, instances)
	for i := range ballast {
		ballast[i] = fleet.Instance{ID: fmt.Sprint("ballast", i), Service: "ballast", Port: 1, Weight: 1}
	}
	owner, settled := fleet.Agent{Agent: s.steady()[0].run}, len(s.truth())
	for _, count := range slices.Repeat([]int{instances - 1, 0}, cycles) { // its anchor counts towards the limit
		s.must(owner.Serve(ballast[:count]))
		s.await(s.steady(), func(_ context.Context, m *member) error {
			m.mirror.mu.Lock()
			defer m.mirror.mu.Unlock()
			if got := len(m.mirror.view) - settled; got != count {
				return fmt.Errorf("the feed has %d instances of ballast, not %d", got, count)
			}
			return nil
		})
	}
}

// awaitEqualViews needs the writers to be at rest.
func (s *soak) awaitEqualViews() {
	s.await(s.members, s.checkView)
	s.await(s.members, s.checkAnswers)
	s.await(s.residents(), func(_ context.Context, m *member) error { return m.mirror.check(s.truth()) })
}

func (s *soak) checkView(ctx context.Context, m *member) error {
	members, err := m.Members(ctx, client.MemberFilter{})
	if err != nil {
		return err
	}
	v := view{}
	for _, listed := range members {
		v.addMember(&listed)
	}
	services, err := m.Services(ctx)
	if err != nil {
		return err
	}
	for _, listed := range services {
		instances, err := m.Instances(ctx, listed.Name, client.InstanceFilter{})
		if err != nil {
			return err
		}
		for _, in := range instances {
			v.addInstance(&in)
		}
	}
	return v.check("the API", s.truth())
}

// mirror is the view of a subscriber that has nothing but the feed.
type mirror struct {
	mu   sync.Mutex
	view view
	// counts holds each member's countTag since the last snapshot.
	counts map[string]int
}

func (m *mirror) take(line api.Line) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case line.Type == api.Snapshot:
		m.view, m.counts = view{}, map[string]int{}
		for _, listed := range line.Members {
			m.view.addMember(listed)
		}
		for _, in := range line.Instances {
			m.view.addInstance(in)
		}
	case line.Type == api.MemberRemoved:
		delete(m.view, line.Member.Name)
	case line.Type == api.ServiceDown:
		delete(m.view, instanceKey(line.Instance))
	case line.Instance != nil:
		m.view.addInstance(line.Instance)
	case line.Member != nil:
		m.view.addMember(line.Member)
		return m.checkRises(line)
	}
	return nil
}

func (m *mirror) checkRises(line api.Line) error {
	name := line.Member.Name
	count, _ := strconv.Atoi(line.Member.Tags[countTag]) // 0 before the first write
	if count < m.counts[name] {
		return fmt.Errorf("a tag went back: %s has the %s of %s as %d, after %d", line.Type, countTag, name, count, m.counts[name])
	}
	m.counts[name] = count
	return nil
}

func (m *mirror) check(want view) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.view.check("the feed", want)
}

func TestMirrorNoticesEachBreach(t *testing.T) {
	tagged := func(kind api.ItemType, count string) api.Line {
		return api.Line{Item: api.Item{Type: kind, Member: &api.Member{Name: "a", Tags: map[string]string{countTag: count}}}}
	}
	up := func(id string) api.Line {
		return api.Line{Item: api.Item{Type: api.ServiceUp, Instance: &api.Instance{Member: "a", ID: id}}}
	}
	snapshot, old, latest := api.Line{Item: api.Item{Type: api.Snapshot}}, tagged(api.MemberJoined, "1"), tagged(api.MemberUpdated, "2")
	want := view{}
	want.addMember(latest.Member)
	want.addInstance(up("web").Instance)
	for _, c := range []struct {
		name, want string
		stream     []api.Line
	}{
		{"sound", "", []api.Line{snapshot, old, latest, up("web")}},
		{"lost tag", "has a as", []api.Line{snapshot, old, up("web")}},
		{"lost instance", "has a/web as", []api.Line{snapshot, latest}},
		{"ghost", "has a/ghost as", []api.Line{snapshot, latest, up("web"), up("ghost")}},
		{"step back", "a tag went back", []api.Line{snapshot, latest, old, latest, up("web")}},
	} {
		var m mirror
		wantVerdict(t, c.name, cmp.Or(takeAll(m.take, c.stream), m.check(want)), c.want)
	}
}
