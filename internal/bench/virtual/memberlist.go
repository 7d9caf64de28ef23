package virtual

import (
	"io"
	"log"
	"math/rand/v2"
	"reflect"
	"testing/synctest"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/sim"
)

// memberlistWorld runs the real library, encrypted and at its LAN defaults
// but for haste. It must be made and used inside a synctest bubble.
type memberlistWorld struct {
	*wires
	board *membership.Board
	haste float64
	lists []*memberlist.Memberlist
	born  time.Time
}

func newMemberlistWorld(members int, network sim.Network, haste float64) *memberlistWorld {
	w := &memberlistWorld{wires: newWires(members, network), haste: haste, born: time.Now()}
	w.board, w.lists = membership.NewBoard(members, w.Now), make([]*memberlist.Memberlist, members)
	return w
}

func (w *memberlistWorld) create(member int) *memberlist.Memberlist {
	conf := memberlist.DefaultLANConfig()
	for _, timer := range []*time.Duration{&conf.ProbeInterval, &conf.ProbeTimeout, &conf.GossipInterval} {
		*timer = time.Duration(float64(*timer) * w.haste)
	}
	conf.Name, conf.SecretKey = membership.Name(member), make([]byte, 32)
	conf.Transport, conf.Logger = w.plugIn(member), log.New(io.Discard, "", 0)
	conf.Events, conf.Delegate = delegate{w.board, member}, delegate{w.board, member}
	w.lists[member] = must(memberlist.Create(conf))
	return w.lists[member]
}

func (w *memberlistWorld) start(member int) {
	list := w.create(member)
	var others []string
	for seed := range seeds {
		if seed != member {
			others = append(others, address(seed).String())
		}
	}
	go func() {
		for range 100 {
			if _, err := list.Join(others); err == nil {
				return
			}
			time.Sleep(rand.N(time.Second))
		}
	}()
}

// startConverged gathers all records at member 0 and hands them out, with the
// clock standing still. It then drops the gossip that this has queued, which
// would tell nobody anything and take most of the suite's time.
func (w *memberlistWorld) startConverged() {
	for member := range w.lists { // out of step, as in service
		w.create(member)
		w.Wait(time.Second / time.Duration(len(w.lists)))
	}
	w.instant.Store(true)
	defer w.instant.Store(false)
	join := func(member, other int) {
		must(w.lists[member].Join([]string{address(other).String()}))
		synctest.Wait()
		dropGossip(w.lists[member])
		dropGossip(w.lists[other])
	}
	for step := 1; step < len(w.lists); step *= 2 {
		for member := 0; member+step < len(w.lists); member += 2 * step {
			join(member, member+step)
		}
	}
	for member := 1; member < len(w.lists); member++ {
		join(member, 0)
	}
}

// dropGossip empties a queue that the library does not export.
func dropGossip(list *memberlist.Memberlist) {
	(*memberlist.TransmitLimitedQueue)(reflect.ValueOf(list).Elem().FieldByName("broadcasts").UnsafePointer()).Reset()
}

func (w *memberlistWorld) Now() time.Duration { return time.Since(w.born) }

func (w *memberlistWorld) Wait(d time.Duration) bool {
	time.Sleep(d)
	return true
}

func (w *memberlistWorld) Kill(member int) {
	w.board.SetUp(member, false)
	_ = w.lists[member].Shutdown() // it never fails, and sends nothing
}

func (w *memberlistWorld) Cut(member int) {
	w.ports[member].Load().off.Store(true)
	w.Kill(member)
}

func (w *memberlistWorld) Replace(member int) {
	w.board.SetUp(member, true)
	w.start(member)
}

func (w *memberlistWorld) Retag(member int) {
	w.board.Retag(member)
	go w.lists[member].UpdateNode(0) //nolint:errcheck // only a timeout is an error, and 0 sets none
}

// delegate gives a member its tag, and copies its reports to the board.
type delegate struct {
	board  *membership.Board
	member int
}

func (d delegate) NotifyJoin(n *memberlist.Node)   { d.saw(n, true) }
func (d delegate) NotifyUpdate(n *memberlist.Node) { d.saw(n, true) }
func (d delegate) NotifyLeave(n *memberlist.Node)  { d.saw(n, false) }

func (d delegate) saw(n *memberlist.Node, alive bool) {
	subject := membership.Index(n.Name)
	d.board.Saw(d.member, subject, d.board.Judge(subject, alive, string(n.Meta[len(membership.Tag):])))
}

func (d delegate) NodeMeta(int) []byte           { return []byte(membership.Tag + d.board.Tag(d.member)) }
func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
