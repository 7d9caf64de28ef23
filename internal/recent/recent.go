// Package recent owns sharing one costly answer among callers that come at about
// the same time. It holds nothing for long, so it adds nothing to an idle agent.
package recent

import (
	"sync"
	"time"
)

const (
	// shareFor is the longest that a value is kept.
	shareFor = time.Second
	// mostKeys bounds what callers can have kept by varying their requests.
	mostKeys = 8
	// mostBuilds bounds the values that are half built, which a crowd with unlike keys would multiply.
	mostBuilds = 4
)

// Cache holds the latest value built for each of a few keys. Its zero value is ready.
type Cache[T any] struct {
	mu      sync.Mutex
	entries map[string]*entry[T]
	// building has an element for each build under way.
	building chan struct{}
}

type entry[T any] struct {
	mu    sync.Mutex
	value *T
}

// Get returns the key's value if usable accepts it, and else one from build.
// The callers of one key take turns, so that a crowd builds once. Build must not wait for anything but locks.
func (c *Cache[T]) Get(key string, usable func(T) bool, build func() T) T {
	e := c.entry(key)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.value == nil || !usable(*e.value) {
		c.building <- struct{}{}
		defer func() { <-c.building }()
		e.value = new(build())
	}
	return *e.value
}

func (c *Cache[T]) entry(key string) *entry[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.building == nil {
		c.building = make(chan struct{}, mostBuilds)
	}
	if c.entries[key] == nil {
		if c.entries == nil {
			c.entries = map[string]*entry[T]{}
			time.AfterFunc(shareFor, c.forget)
		}
		for other := range c.entries {
			if len(c.entries) == mostKeys {
				delete(c.entries, other)
			}
		}
		c.entries[key] = &entry[T]{}
	}
	return c.entries[key]
}

// forget does not disturb the callers that have an entry already.
func (c *Cache[T]) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = nil
}
