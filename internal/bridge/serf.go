package bridge

import (
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/hashicorp/serf/serf"

	"github.com/swimd/swimd/swim"
)

// serfNode is a whole Serf member, so it relays the pool's events and answers its key operations.
type serfNode struct{ *serf.Serf }

var statusAfter = map[serf.EventType]swim.Status{
	serf.EventMemberJoin:   swim.Alive,
	serf.EventMemberFailed: swim.Failed,
	serf.EventMemberLeave:  swim.Left,
	serf.EventMemberReap:   swim.Removed,
}

// newSerfNode makes a node that saves the keys which the pool gives it in keyringFile.
func newSerfNode(list *memberlist.Config, keyringFile string, in *inbox) (node, error) {
	events := make(chan serf.Event, 64)
	conf := serf.DefaultConfig()
	conf.NodeName, conf.MemberlistConfig, conf.Logger = list.Name, list, list.Logger
	conf.EventCh, conf.KeyringFile = events, keyringFile
	conf.BroadcastTimeout, conf.LeavePropagateDelay = leaveTimeout, min(list.GossipInterval, 200*time.Millisecond)
	// The loser of a vote would be shut down for good. Agents' names are unique, so
	// a conflict is with this bridge's last address, which the pool soon forgets.
	conf.EnableNameConflictResolution = false
	s, err := serf.Create(conf)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			select {
			case event := <-events:
				receive(event, in)
			case <-s.ShutdownCh():
				return
			}
		}
	}()
	return serfNode{s}, nil
}

// receive must not block, since Serf sends events while it holds its locks.
func receive(event serf.Event, in *inbox) {
	switch event := event.(type) {
	case serf.UserEvent:
		in.putEvent(event)
	case serf.MemberEvent:
		for _, m := range event.Members {
			// An update, which is not in the table, comes only from a live member.
			in.putPeer(peer{Name: m.Name, Addr: addrPort(m.Addr, m.Port), Tags: m.Tags, Status: statusAfter[event.Type]})
		}
	}
}

func (n serfNode) list() *memberlist.Memberlist { return n.Memberlist() }
func (n serfNode) leave() error                 { return n.Leave() }
func (n serfNode) shutdown()                    { _ = n.Shutdown() } // it only logs what fails

func (n serfNode) join(addr netip.AddrPort) error {
	const skipPastEvents = true
	_, err := n.Join([]string{addr.String()}, skipPastEvents)
	return err
}
