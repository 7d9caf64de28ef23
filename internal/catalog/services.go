package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/swimd/swimd/httpapi/api"
)

// service is the catalog's mutable state for one name. A change only counts
// itself; the next reader builds the snapshot, so a burst costs one build.
type service struct {
	instances map[*api.Instance]struct{}
	healthy   int
	changes   *atomic.Uint64
	snapshot  atomic.Pointer[Service]
}

func (c *Catalog) addToService(in *api.Instance) {
	s := c.services[in.Service]
	if s == nil {
		s = &service{instances: map[*api.Instance]struct{}{}, changes: new(atomic.Uint64)}
		c.services[in.Service] = s
	}
	s.instances[in] = struct{}{}
	if in.Healthy {
		s.healthy++
	}
	s.changes.Add(1)
}

func (c *Catalog) removeFromService(in *api.Instance) {
	s := c.services[in.Service]
	delete(s.instances, in)
	if in.Healthy {
		s.healthy--
	}
	s.changes.Add(1)
	if len(s.instances) == 0 {
		delete(c.services, in.Service)
	}
}

// Service is a snapshot of the instances that share a name.
type Service struct {
	Version
	// All and Healthy are sorted by member and id, and never nil.
	All, Healthy []*api.Instance
}

// Service returns the same snapshot for as long as it is current, or nil if no
// listed member has an instance of that name. The name may be in any case.
func (c *Catalog) Service(name string) *Service {
	c.mu.RLock()
	s := c.services[strings.ToLower(name)]
	if s == nil {
		c.mu.RUnlock()
		return nil
	}
	if snapshot := s.snapshot.Load(); snapshot != nil && snapshot.Current() {
		c.mu.RUnlock()
		return snapshot
	}
	version := versionOf(s.changes)
	all := slices.AppendSeq(make([]*api.Instance, 0, len(s.instances)), maps.Keys(s.instances))
	c.mu.RUnlock()

	slices.SortFunc(all, compareInstances)
	snapshot := &Service{version, all, all}
	if slices.ContainsFunc(all, unhealthy) {
		snapshot.Healthy = slices.DeleteFunc(slices.Clone(all), unhealthy)
	}
	s.snapshot.Store(snapshot)
	return snapshot
}

// Services returns every service's counts, sorted by name and never nil.
func (c *Catalog) Services() []api.Service {
	c.mu.RLock()
	list := make([]api.Service, 0, len(c.services))
	for name, s := range c.services {
		list = append(list, api.Service{Name: name, Instances: len(s.instances), Healthy: s.healthy})
	}
	c.mu.RUnlock()
	slices.SortFunc(list, func(a, b api.Service) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

func unhealthy(in *api.Instance) bool { return !in.Healthy }

func compareInstances(a, b *api.Instance) int {
	if a.Service != b.Service {
		return strings.Compare(a.Service, b.Service)
	}
	if a.Member != b.Member {
		return strings.Compare(a.Member, b.Member)
	}
	return strings.Compare(a.ID, b.ID)
}
