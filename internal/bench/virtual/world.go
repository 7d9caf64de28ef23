package virtual

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/sim"
)

// seeds is how many of the first members the others join through.
const seeds = 3

// world is one side's cluster. Its Cut takes the host's power.
type world interface {
	membership.Cluster
	// startConverged starts all members, each knowing the others and with nothing left to say.
	startConverged()
	// start starts one member, which joins through the seeds.
	start(member int)
}

// arena is a world and the means to measure it.
type arena struct {
	world
	membership.Trials
	*weather
}

// startAtOnce starts all members within one of memberlist's gossip intervals.
// In the same instant their ticks would be in step, which slows its gossip.
func (a *arena) startAtOnce() {
	const span = 200 * time.Millisecond
	a.Board.StartClock()
	for member := range a.Board.Size() {
		a.start(member)
		a.Wait(rand.N(2 * span / time.Duration(a.Board.Size())))
	}
}

// weather is the packet loss in force. memberlist asks about it from many goroutines.
type weather struct {
	mu       sync.Mutex
	anywhere float64
	atHost   []float64 // in each direction
}

func (w *weather) lose(chance float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.anywhere = chance
}

func (w *weather) loseAt(host int, chance float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.atHost[host] = chance
}

func (w *weather) link(from, to int) sim.Link {
	w.mu.Lock()
	defer w.mu.Unlock()
	return sim.Link{Loss: 1 - (1-w.anywhere)*(1-w.atHost[from])*(1-w.atHost[to])}
}

// network takes 1 ms one way on average, or 125 ms over a WAN.
func (w *weather) network(wan bool) sim.Network {
	if wan {
		return sim.Network{Delay: 100 * time.Millisecond, Jitter: 50 * time.Millisecond, Link: w.link}
	}
	return sim.Network{Delay: 750 * time.Microsecond, Jitter: 500 * time.Microsecond, Link: w.link}
}
