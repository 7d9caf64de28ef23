package feed

import (
	"fmt"

	"github.com/swimd/swimd/internal/catalog"
)

// snapshot is an encoded snapshot, and the position that follows it.
type snapshot struct {
	json     []byte
	position uint64
}

// snapshot holds every change made before the call. Subscribers share it, since
// a large cluster's is megabytes long, and after a restart they all ask at once.
func (f *Feed) snapshot(sel catalog.Selection) snapshot {
	f.mu.Lock()
	asked := f.end()
	f.mu.Unlock()
	key := fmt.Sprintf("%t %t %q", sel.Members, sel.Instances, sel.Services)
	return f.snapshots.Get(key, func(s snapshot) bool { return s.position >= asked }, func() snapshot {
		item, position := f.catalog.Snapshot(sel)
		return snapshot{encode(&item), position}
	})
}
