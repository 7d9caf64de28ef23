package bridge

import (
	"fmt"
	"sync"

	"github.com/hashicorp/serf/serf"

	"github.com/swimd/swimd/internal/chans"
)

// eventBacklog bounds the user events that wait for a slow disk.
const eventBacklog = 1024

var errBacklog = fmt.Errorf("%d were already waiting for the disk", eventBacklog)

// inbox takes a pool's news from the libraries' goroutines, which must never wait.
type inbox struct {
	ready  chan struct{} // signalled when peers has some
	events chan serf.UserEvent

	mu         sync.Mutex
	peers      map[string]peer // only the latest news of each, so it is no larger than the pool
	lostEvents int
	whyLost    error
}

func newInbox() *inbox {
	return &inbox{ready: make(chan struct{}, 1), events: make(chan serf.UserEvent, eventBacklog), peers: map[string]peer{}}
}

func (in *inbox) putPeer(p peer) {
	if isBridge(p.Name) {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.peers[p.Name] = p
	chans.Signal(in.ready)
}

func (in *inbox) takePeers() map[string]peer {
	in.mu.Lock()
	defer in.mu.Unlock()
	peers := in.peers
	in.peers = map[string]peer{}
	return peers
}

func (in *inbox) putEvent(e serf.UserEvent) {
	select {
	case in.events <- e:
	default:
		in.loseEvent(errBacklog)
	}
}

func (in *inbox) loseEvent(why error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.lostEvents, in.whyLost = in.lostEvents+1, why
}

func (in *inbox) lost() (events int, why error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.lostEvents, in.whyLost
}
