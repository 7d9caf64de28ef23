package bridge

import "sync"

// eventBacklog bounds the user events that wait for a slow disk.
const eventBacklog = 1024

// Event is a Serf user event. Its name may hold any bytes.
type Event struct {
	Name    string
	Payload []byte
}

// inbox takes a pool's news from the libraries' goroutines, which must never wait.
type inbox struct {
	ready  chan struct{} // signalled when peers has some
	events chan Event

	mu         sync.Mutex
	peers      map[string]peer // only the latest news of each, so it is no larger than the pool
	lostEvents int
}

func newInbox() *inbox {
	return &inbox{ready: make(chan struct{}, 1), events: make(chan Event, eventBacklog), peers: map[string]peer{}}
}

func (in *inbox) putPeer(p peer) {
	if isBridge(p.Name) {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.peers[p.Name] = p
	signal(in.ready)
}

func (in *inbox) takePeers() map[string]peer {
	in.mu.Lock()
	defer in.mu.Unlock()
	peers := in.peers
	in.peers = map[string]peer{}
	return peers
}

func (in *inbox) putEvent(e Event) {
	select {
	case in.events <- e:
	default:
		in.loseEvent()
	}
}

func (in *inbox) loseEvent() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.lostEvents++
}

func (in *inbox) lost() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.lostEvents
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
