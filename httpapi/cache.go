package httpapi

import (
	"sync"

	"github.com/swimd/swimd/internal/catalog"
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
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes += size - c.entries[uri].size
	if c.entries == nil || c.bytes > cacheBytes {
		c.entries, c.bytes = map[string]keptBody{}, size
	}
	c.entries[uri] = keptBody{b, version, size}
}
