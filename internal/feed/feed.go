// Package feed owns what subscribers pull by cursor: changes to members, services
// and shared values from bounded rings (Feed), and published events from the log (Events).
//
// It knows nothing of HTTP, keeps no goroutine, and never makes the writer of
// the catalog, the values or the log wait for a reader.
package feed

import (
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/kv"
	"github.com/swimd/swimd/internal/recent"
)

// A ring forgets its oldest items past either bound. The bytes count all the memory that they hold.
const (
	keptItems      = 8192
	keptBytes      = 4 << 20
	keptValueBytes = 16 << 20
)

// Feed is the feed of state. The values have a ring of their own, so that they
// neither push out the catalog's items nor show in the cursors of its readers.
type Feed struct {
	catalog     *catalog.Catalog
	catalogRing *ring

	values    *kv.Store
	valueRing *ring
	// view is the values as of the end of their ring, whose lock guards it.
	view *kv.View
	// watched is set by the first snapshot of values. Until then there is no cursor to keep changes for.
	watched bool

	// snapshots are by selection.
	snapshots recent.Cache[snapshot]
}

// New returns the feed of a catalog. A catalog has only one.
func New(c *catalog.Catalog) *Feed {
	f := &Feed{catalog: c, catalogRing: newRing(keptBytes)}
	c.Observe(f.appendItem)
	return f
}

// WithValues adds the shared values. It must come before any subscription.
func (f *Feed) WithValues(values *kv.Store) *Feed {
	f.values, f.valueRing = values, newRing(keptValueBytes)
	values.Observe(f.appendValues)
	return f
}

func (f *Feed) appendItem(item api.Item) {
	e := newEntry(subjectOf(&item), &catalogChange{item.Type, item.Lamport, item.Origin, item.Time, item.Member, item.Instance})
	f.catalogRing.mu.Lock()
	defer f.catalogRing.mu.Unlock()
	f.catalogRing.append(e)
}

func (f *Feed) appendValues(changes []kv.Change, view *kv.View) {
	now := time.Now().UTC()
	f.valueRing.mu.Lock()
	defer f.valueRing.mu.Unlock()
	if f.view = view; !f.watched {
		return
	}
	for _, c := range changes {
		f.valueRing.append(newEntry(subject{ofValues, c.Key}, &valueChange{c, now}))
	}
}
