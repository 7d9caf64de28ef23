package virtual

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/sim"
	"github.com/swimd/swimd/swim"
)

// swimdWorld runs the protocol code that ships, in the simulator.
type swimdWorld struct {
	*sim.Cluster
	board *membership.Board
}

func newSwimdWorld(members int, network sim.Network, timing swim.Timing) *swimdWorld {
	w := &swimdWorld{Cluster: sim.New(sim.Config{Seed: rand.Uint64(), Network: network, Timing: timing})}
	w.board = membership.NewBoard(members, w.Now)
	for member, host := range w.Add(members) {
		host.Name, host.Entries = membership.Name(member), tagEntries(w.board.Tag(member))
	}
	tagKey := w.Hosts[0].Entries[0].Key
	w.OnChange = func(observer *sim.Host, change swim.Change) {
		subject := membership.Index(change.New.Name)
		tag, _ := change.New.Data.Get(tagKey)
		w.board.Saw(observer.Index, subject, w.board.Judge(subject, change.New.State.Status.Serving(), string(tag)))
	}
	return w
}

func tagEntries(value string) []swim.Entry {
	return catalog.TagEntries(nil, map[string]string{membership.Tag: value})
}

func (w *swimdWorld) startConverged() {
	w.StartConverged()
	for observer := range w.Hosts { // the simulator reports no changes while it fills the tables
		for subject := range w.Hosts {
			w.board.Saw(observer, subject, membership.Alive)
		}
	}
}

func (w *swimdWorld) start(member int) {
	var addrs []netip.AddrPort
	for _, seed := range w.Hosts[:seeds] {
		addrs = append(addrs, seed.Addr)
	}
	w.Hosts[member].Start(addrs...)
}

func (w *swimdWorld) Wait(d time.Duration) bool {
	w.Run(d)
	return true
}

func (w *swimdWorld) Kill(member int) {
	w.board.SetUp(member, false)
	w.Hosts[member].Kill()
}

func (w *swimdWorld) Cut(member int) {
	w.board.SetUp(member, false)
	w.Hosts[member].PowerOff()
}

func (w *swimdWorld) Replace(member int) {
	w.board.SetUp(member, true)
	w.start(member)
}

func (w *swimdWorld) Retag(member int) {
	host := w.Hosts[member]
	host.Entries = tagEntries(w.board.Retag(member))
	host.Write(host.Entries...)
}

func (w *swimdWorld) BytesSent() int64 { return int64(w.Cluster.BytesSent()) }

// starve lets a member's process run only in slices of up to 100 ms, with up to 10 s between them.
func (w *swimdWorld) starve(member int) {
	pause := rand.N(10 * time.Second)
	w.Hosts[member].Pause(pause)
	w.After(pause+rand.N(100*time.Millisecond), func() { w.starve(member) })
}
