package replica

import (
	"sync"
	"time"
)

// announceEvery bounds how old the digest that peers see can be. An older one would look like a difference.
const announceEvery = 50 * time.Millisecond

// announcer keeps that digest up to date.
type announcer struct {
	mu sync.Mutex
	// tell is nil until Start.
	tell   func(uint32)
	digest uint32
	// next is the earliest time at which a change is announced. While it is ahead, pending says that a timer is set.
	next    time.Time
	pending bool
}

// announce brings the digest up to date, and returns it.
func (r *Replica) announce() uint32 {
	a := &r.announcer
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tell == nil {
		return 0 // the log is being replayed, and nobody would hear
	}
	var digest uint32
	for _, part := range r.parts {
		digest = digest*31 + part.Digest()
	}
	if digest != a.digest {
		a.digest = digest
		a.tell(digest)
	}
	return digest
}

// announceChange announces a lone change at once, since setting a timer costs more, and a burst now and then.
func (r *Replica) announceChange() {
	a, now := &r.announcer, time.Now()
	a.mu.Lock()
	wait := a.next.Sub(now)
	if wait <= 0 {
		a.next, a.pending = now.Add(announceEvery), false
	} else if !a.pending {
		a.pending = true
		time.AfterFunc(wait, r.announceChange)
	}
	if a.mu.Unlock(); wait <= 0 {
		r.announce()
	}
}
