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
		snapshot.Members = c.copyMembers()
	}
	if sel.Instances {
		snapshot.Instances = c.copyInstances(sel.Services)
	}
	c.mu.RUnlock()

	snapshot.Instances = slices.DeleteFunc(snapshot.Instances, unhealthy)
	slices.SortFunc(snapshot.Members, compareMembers)
	slices.SortFunc(snapshot.Instances, compareInstances)
	return snapshot, items
}

func (c *Catalog) copyInstances(names []string) []*api.Instance {
	list := []*api.Instance{}
	if len(names) == 0 {
		for _, s := range c.services {
			list = slices.AppendSeq(list, maps.Keys(s.instances))
		}
	}
	for _, name := range names {
		if s := c.services[name]; s != nil {
			list = slices.AppendSeq(list, maps.Keys(s.instances))
		}
	}
	return list
}
