package virtual

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/miekg/dns"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/dnsapi"
	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/feed"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

const (
	instancesPerMember  = 3
	instancesPerService = 30
	domain              = "swim.internal"
)

// heap puts together the parts of an agent that grow with the cluster, and
// returns how much live heap they take once every name has been looked up.
func heap(a *arena, _ job) membership.Figure {
	members := a.Board.Size()
	services := members * instancesPerMember / instancesPerService
	before := liveHeap()

	known := catalog.New()
	items := feed.New(known)
	protocol := node.New(0, node.Config{Config: swim.Config{
		Name: membership.Name(0), Addr: address(0), Timing: swim.LAN(),
		MaxPayload: wire.MaxPayload(wire.DefaultDatagram), Rand: rand.New(sharedRandom{}),
	}}, unplugged{known})
	var records []*swim.Member
	for member := 1; member <= members; member++ {
		records = append(records, record(member, services))
	}
	protocol.Settle(0, records)
	known.MarkSynced()

	server := must(dnsapi.New(known, dnsapi.Config{Domain: domain, Member: membership.Name(0)}))
	lookUpAll(server, members, services)

	used := liveHeap() - before
	runtime.KeepAlive([]any{a, protocol, items, server})
	return membership.Figure{Value: float64(used)}
}

func liveHeap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func serviceName(service int) string { return fmt.Sprint("service-", service) }

// record returns a member's record as the decoder allocates it.
func record(member, services int) *swim.Member {
	entries := catalog.TagEntries(nil, map[string]string{membership.Tag: membership.TagValue(0), "zone": "eu-west-1a"})
	for i := range instancesPerMember {
		spec := catalog.Spec{ID: serviceName((member*instancesPerMember + i) % services), Port: 8080 + i, Tags: []string{"v2"}, Weight: catalog.DefaultWeight}
		entries = append(entries, catalog.InstanceEntry(must(spec.Normalize()), true))
	}
	slices.SortFunc(entries, func(a, b swim.Entry) int { return cmp.Compare(a.Key, b.Key) })
	name := membership.Name(member)
	m := swim.Member{ID: swim.IDOf(name), Run: swim.Run{Generation: 1}, Name: name, Addr: address(member), Data: swim.Data{Version: 1}}
	for _, entry := range entries {
		entry.Version = 1
		m.Data.Entries = append(m.Data.Entries, &entry)
	}
	var decoded swim.Member
	check(cbor.Unmarshal(must(cbor.Marshal(m)), &decoded))
	return &decoded
}

// lookUpAll fills the server's kept answers, and proves that it knows everything.
func lookUpAll(server *dnsapi.Server, members, services int) {
	udp := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	go server.Serve(context.Background(), udp, must(net.Listen("tcp", "127.0.0.1:0"))) //nolint:errcheck // a lookup would fail
	lookUp := func(name string, kind uint16, want int) {
		question := new(dns.Msg).SetQuestion(name+"."+domain+".", kind).SetEdns0(8192, false)
		if answer := must(dns.Exchange(question, udp.LocalAddr().String())); len(answer.Answer) != want {
			panic(fmt.Sprintf("%s has %d records, not %d", name, len(answer.Answer), want))
		}
	}
	for service := range services {
		lookUp("_"+serviceName(service)+"._tcp", dns.TypeSRV, instancesPerService)
	}
	for member := 1; member <= members; member++ {
		lookUp(membership.Name(member)+".node", dns.TypeA, 1)
	}
}

// unplugged is a node.Driver with a catalog and no network or disk.
type unplugged struct{ catalog *catalog.Catalog }

func (u unplugged) Changed(change swim.Change)                      { u.catalog.Apply([]swim.Change{change}) }
func (unplugged) Send(swim.Route, *node.Packet)                     {}
func (unplugged) Knock(netip.AddrPort, *node.Packet, time.Duration) {}
func (unplugged) Watch(netip.AddrPort)                              {}
func (unplugged) HangUp(netip.AddrPort)                             {}
func (unplugged) ResolveSeeds()                                     {}
func (unplugged) Greeted(netip.AddrPort, swim.Outcome)              {}
func (unplugged) WriteLog(*disseminate.Write)                       {}
func (unplugged) ReadLog(*disseminate.Query)                        {}
func (unplugged) Synced()                                           {}
func (unplugged) NameTaken(netip.AddrPort)                          {}
