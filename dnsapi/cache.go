package dnsapi

import "sync"

const (
	// cacheBytes holds the answers of some tens of thousands of small services.
	cacheBytes = 12 << 20
	// Roughly what the map and a packed's own fields add, and the size of a slot.
	entryOverhead, slotSize = 128, 12
)

// cache holds packed answers by question and room, within cacheBytes.
type cache struct {
	mu      sync.RWMutex
	answers map[string]*packed
	bytes   int
}

// get returns the answer for a key if it is still current.
func (c *cache) get(key []byte) *packed {
	c.mu.RLock()
	answer := c.answers[string(key)]
	c.mu.RUnlock()
	if answer == nil || !answer.version.Current() {
		return nil
	}
	return answer
}

// put keeps an answer that came from a snapshot. A miss came from none, so
// random names take no memory. Room is made by dropping arbitrary others.
func (c *cache) put(key []byte, answer *packed) {
	if !answer.version.Current() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = map[string]*packed{}
	}
	name := string(key)
	c.drop(name)
	c.bytes += cost(name, answer)
	for other := range c.answers {
		if c.bytes <= cacheBytes {
			break
		}
		c.drop(other)
	}
	c.answers[name] = answer
}

func (c *cache) drop(key string) {
	if answer := c.answers[key]; answer != nil {
		c.bytes -= cost(key, answer)
		delete(c.answers, key)
	}
}

func cost(key string, answer *packed) int {
	return entryOverhead + len(key) + cap(answer.message) + slotSize*cap(answer.slots)
}
