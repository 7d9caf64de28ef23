package dnsapi

import "sync"

const (
	// keptBytes holds the answers of some tens of thousands of small services.
	keptBytes = 12 << 20
	// Roughly what the map and a packed's own fields add, and the size of a slot.
	entryOverhead, slotSize = 128, 12
)

// kept holds packed answers by question and room, within keptBytes.
type kept struct {
	mu      sync.RWMutex
	answers map[string]*packed
	bytes   int
}

// get returns the answer for a key if it is still current.
func (k *kept) get(key []byte) *packed {
	k.mu.RLock()
	answer := k.answers[string(key)]
	k.mu.RUnlock()
	if answer == nil || !answer.version.Current() {
		return nil
	}
	return answer
}

// put keeps an answer that came from a snapshot. A miss came from none, so
// random names take no memory. Room is made by dropping arbitrary others.
func (k *kept) put(key []byte, answer *packed) {
	if !answer.version.Current() {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.answers == nil {
		k.answers = map[string]*packed{}
	}
	name := string(key)
	k.drop(name)
	k.bytes += cost(name, answer)
	for other := range k.answers {
		if k.bytes <= keptBytes {
			break
		}
		k.drop(other)
	}
	k.answers[name] = answer
}

func (k *kept) drop(key string) {
	if answer := k.answers[key]; answer != nil {
		k.bytes -= cost(key, answer)
		delete(k.answers, key)
	}
}

func cost(key string, answer *packed) int {
	return entryOverhead + len(key) + cap(answer.message) + slotSize*cap(answer.slots)
}
