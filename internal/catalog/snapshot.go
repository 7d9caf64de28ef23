package catalog

import (
	"maps"
	"slices"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// Selection names a part of the catalog.
type Selection struct {
	Members   bool
	Instances bool
	// Services narrows Instances to these names, in lower case and without
	// repeats. Empty means every service.
	Services []string
}

// Snapshot returns the selected members and healthy instances as of one moment,
// and how many items the observer had been given by then.
func (c *Catalog) Snapshot(sel Selection) (snapshot api.Item, items uint64) {
	snapshot = api.Item{Type: api.Snapshot, Time: time.Now().UTC()}
	c.mu.RLock()
	snapshot.Lamport, snapshot.Origin, items = c.latest.lamport, c.latest.origin, c.items
	if sel.Members {
		snapshot.Members = clone(c.directory.all)
	}
	if sel.Instances {
		snapshot.Instances = c.copyInstances(sel.Services)
	}
	c.mu.RUnlock()

	snapshot.Instances = slices.DeleteFunc(snapshot.Instances, unhealthy)
	return snapshot, items
}

func (c *Catalog) copyInstances(names []string) []*api.Instance {
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(c.services))
	}
	list := []*api.Instance{}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if s := c.services[name]; s != nil {
			list = append(list, s.instances...)
		}
	}
	return list
}
