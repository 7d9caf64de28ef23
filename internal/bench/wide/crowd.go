//go:build linux

package wide

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/transport"
	"github.com/swimd/swimd/swim"
)

// crowdNonce is that of every member's run.
const crowdNonce = 1

// crowd stands in for all the other members, on one port of every loopback
// address. It speaks the real protocol through the real transport, but learns
// nothing: it acknowledges whatever it is sent, and agrees with every digest.
type crowd struct {
	*transport.Transport
	members  []*swim.Member
	keys     sharedKeys
	lastPush uint32
	pushed   chan struct{}
	// seeds holds, by the nonce of an agent's run, whom its first hello was for. Only that one welcomes it.
	seeds sync.Map
	syncs atomic.Int64 // how many it has answered
}

// newCrowd draws its members once it knows their port.
func newCrowd(key []byte, size int) (*crowd, *population, error) {
	t, err := transport.Listen(transport.Config{Cluster: "default", Keys: [][]byte{key}, MaxDatagram: 1200})
	if err != nil {
		return nil, nil, err
	}
	p := newPopulation(size, t.Port())
	c := &crowd{Transport: t, members: p.members, pushed: make(chan struct{}, 1)}
	c.keys.list = [][]byte{key}
	t.Answer(c.answer)
	t.AnswerQuestions(c.answer)
	t.Start(c)
	return c, p, nil
}

// Packet answers as the member that the packet is for.
func (c *crowd) Packet(from swim.Route, p *node.Packet) {
	reply := &node.Packet{Nonce: crowdNonce}
	switch {
	case p.Ping != nil:
		reply.From, reply.Ack = p.Ping.To, &swim.Ack{Seq: p.Ping.Seq, Retry: p.Ping.Retry}
		reply.Digest, reply.EventDigest = p.Digest, p.EventDigest
	case p.Hello != nil:
		if seed, _ := c.seeds.LoadOrStore(p.Nonce, p.Hello.To); seed != p.Hello.To {
			return
		}
		reply.From, reply.Welcome = cmp.Or(p.Hello.To, c.members[0].ID), &swim.Welcome{Nonce: p.Nonce, Dialled: p.Hello.Dialled}
	case p.Sync != nil:
		c.sync(from, p)
		return
	case p.Push != nil:
		reply.From, reply.Pushed = p.Push.To, p.Push.Seq
	case p.Shipment != nil:
		reply.From, reply.Shipped = p.Shipment.To, p.Shipment.Seq
	case p.Pushed != 0:
		select {
		case c.pushed <- struct{}{}:
		default:
		}
		return
	default:
		return
	}
	c.Send(from, reply)
}

// sync gives the table to a run that has none, and tells any other that nothing differs.
func (c *crowd) sync(from swim.Route, p *node.Packet) {
	defer c.syncs.Add(1)
	greeted, _ := c.seeds.Load(p.Nonce)
	seed, _ := greeted.(swim.ID)
	send := func(step *disseminate.Sync) {
		c.Send(from, &node.Packet{From: cmp.Or(seed, c.members[0].ID), Nonce: crowdNonce, Dissemination: node.Dissemination{Sync: step}})
	}
	if p.Sync.Live > len(c.members) {
		send(&disseminate.Sync{})
		return
	}
	for members := range slices.Chunk(c.members, 250) {
		step := &disseminate.Sync{Live: len(c.members) + 1}
		for _, m := range members {
			step.Updates = append(step.Updates, (*swim.Update)(m))
		}
		send(step)
	}
}

func (*crowd) Knocked(netip.AddrPort, swim.Dial)  {}
func (*crowd) StreamFailed(netip.AddrPort, error) {}
func (*crowd) StreamClosed(netip.AddrPort)        {}
func (*crowd) Rejected(netip.Addr, error)         {}

// tell pushes updates to an agent, as to a leaf of the tree, and waits for its ack.
func (c *crowd) tell(ctx context.Context, to *agent, updates ...*swim.Update) error {
	c.lastPush++
	push := &disseminate.Push{To: swim.IDOf(to.name), Seq: c.lastPush}
	for _, u := range updates {
		push.Parcels = append(push.Parcels, disseminate.Parcel{Update: u, Until: push.To + 1})
	}
	packet := &node.Packet{From: c.members[0].ID, Nonce: crowdNonce, Dissemination: node.Dissemination{Push: push}}
	c.Send(swim.Route{Addr: netip.MustParseAddrPort(to.self.Addr), Via: swim.Stream}, packet)
	select {
	case <-c.pushed:
		return nil
	case <-time.After(30 * time.Second):
		return errors.New("the agent did not acknowledge a push")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// dataOf returns entries as they travel, all written by this version.
func dataOf(version uint64, entries []swim.Entry) swim.Data {
	data := swim.Data{Base: version - 1, Version: version, Lamport: version}
	for _, e := range entries {
		e.Version = version
		data.Entries = append(data.Entries, &e)
	}
	slices.SortFunc(data.Entries, func(a, b *swim.Entry) int { return strings.Compare(a.Key, b.Key) })
	return data
}
