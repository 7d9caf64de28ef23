package httpapi

import (
	"net/http"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/recent"
)

const (
	// cacheBytes bounds the kept bodies. Past it they are all dropped, and
	// those still in demand come back at the price of one encoding each.
	cacheBytes    = 4 << 20
	entryOverhead = 200
)

// bodyCache keeps encoded answers, by request URI, while their snapshot is current.
type bodyCache struct {
	mu      sync.RWMutex
	entries map[string]keptBody
	bytes   int
	// latest shares each encoding among the callers that wait for it, kept or not.
	latest recent.Cache[encodedList]
}

type keptBody struct {
	body
	version catalog.Version
	size    int
}

func (c *bodyCache) get(uri string) (body, bool) {
	c.mu.RLock()
	kept := c.entries[uri]
	c.mu.RUnlock()
	return kept.body, kept.version.Current()
}

func (c *bodyCache) put(uri string, version catalog.Version, b body) {
	size := len(uri) + len(b.json) + entryOverhead
	if size > cacheBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes += size - c.entries[uri].size
	if c.entries == nil || c.bytes > cacheBytes {
		c.entries, c.bytes = map[string]keptBody{}, size
	}
	c.entries[uri] = keptBody{b, version, size}
}

type encodedList struct {
	body
	empty   bool
	version catalog.Version
	readAt  time.Time
}

// sendList answers with a list from the catalog, as of this request or later.
// In a large cluster it is megabytes long, so callers share it.
func sendList[T any](s *Server, w http.ResponseWriter, r *http.Request, read func() ([]T, catalog.Version)) error {
	if kept, ok := s.bodies.get(r.RequestURI); ok {
		return kept.send(w)
	}
	asked, synced := time.Now(), s.cfg.Catalog.IsSynced()
	usable := func(l encodedList) bool { return l.version.Current() || l.readAt.After(asked) }
	answer := s.bodies.latest.Get(r.RequestURI, usable, func() encodedList {
		readAt := time.Now()
		list, version := read()
		encoded := encodedList{newBody(list), len(list) == 0, version, readAt}
		if !encoded.empty {
			s.bodies.put(r.RequestURI, version, encoded.body)
		}
		return encoded
	})
	if answer.empty {
		return writeList(w, []struct{}{}, synced)
	}
	return answer.send(w)
}
