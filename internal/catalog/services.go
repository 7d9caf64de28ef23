package catalog

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/swimd/swimd/httpapi/api"
)

// service is the catalog's mutable state for one name. The next reader after
// a change copies the snapshot, so a burst costs one copy.
type service struct {
	instances []*api.Instance // sorted
	healthy   int
	changes   *atomic.Uint64
	snapshot  atomic.Pointer[Service]
}

// putInService replaces the view old by next, within one service. One of them may be nil.
func (c *Catalog) putInService(old, next *api.Instance) {
	name := cmp.Or(old, next).Service
	s := c.services[name]
	if s == nil {
		s = &service{changes: new(atomic.Uint64)}
		c.services[name] = s
	}
	s.instances = replace(s.instances, old, next, compareInstances)
	if old != nil && old.Healthy {
		s.healthy--
	}
	if next != nil && next.Healthy {
		s.healthy++
	}
	s.changes.Add(1)
	if len(s.instances) == 0 {
		delete(c.services, name)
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
	version, all, healthy := versionOf(s.changes), clone(s.instances), s.healthy
	c.mu.RUnlock()

	snapshot := &Service{version, all, all}
	if healthy < len(all) {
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

// compareInstances orders those of one service.
func compareInstances(a, b *api.Instance) int {
	if order := strings.Compare(a.Member, b.Member); order != 0 {
		return order
	}
	return strings.Compare(a.ID, b.ID)
}
