package bridge

import (
	"sync"
	"time"
)

// leave runs once nothing reports any more.
func (b *bridge) leave(restarting bool) {
	var leaving sync.WaitGroup
	defer leaving.Wait()
	leaving.Go(func() {
		if err := b.node.leave(); err != nil {
			b.log.Warn("the pool may list this bridge as failed", "err", err)
		}
		b.confirmLeave()
		b.node.shutdown()
	})
	b.saveContacts()
	if restarting {
		b.save(handoverTable.Put(b.pool.Name, b.roster.handOver(time.Now())))
	}
}

// confirmLeave also tells a few members over TCP. The libraries send a leave a
// fixed number of times, and may spend them all on members that have just failed.
func (b *bridge) confirmLeave() {
	const members, patience = 3, 500 * time.Millisecond
	addrs := b.roster.contacts(members)
	told, deadline := make(chan struct{}, members), time.After(patience)
	for _, addr := range addrs {
		go func() {
			_, _ = b.node.list().Join([]string{addr.String()}) // exchanges states, and ours is now "left"
			told <- struct{}{}
		}()
	}
	for range addrs {
		select {
		case <-told:
		case <-deadline:
			return
		}
	}
}
