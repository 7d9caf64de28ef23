package sim

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/fuzztest"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// storyLength is how long story takes to tell.
const storyLength = 9 * second

// story returns a cluster that is about to send every kind of packet, the same way each time.
func story() *Cluster {
	c := New(Config{Network: lan, Decode: true})
	hosts := c.Add(3)
	c.StartConverged()
	newcomer := c.Add(1)[0]
	publish := func(h *Host, acks int) {
		h.Publish(&disseminate.Publication{Topic: "t", Count: 2, Acks: acks, Body: []byte("body"), Done: func(disseminate.Receipt, error) {}})
	}
	c.After(10*ms, func() { hosts[0].Write(entry("tzone", "a"), entry("d", "upgrade")) })
	c.After(20*ms, func() { publish(hosts[0], 2) })
	c.After(50*ms, func() { publish(hosts[1], 0) })
	c.After(100*ms, func() { newcomer.Start(hosts[0].Addr) })
	c.After(second, func() {
		n := hosts[0].agent.node
		n.StateDigest = 7
		n.Mail(hosts[1].agent.node.Table().Self().ID, []byte("letter"))
	})
	c.After(2*second, func() { hosts[0].Write(swim.Entry{Key: "d", Deleted: true}) })
	c.After(3*second, hosts[2].PowerOff)
	c.After(7*second, func() { hosts[1].Depart(swim.Restarting) })
	c.After(8*second, func() { hosts[1].Start() })
	return c
}

// addTraffic seeds the corpus with the story's packets, a few of each kind, and the steps that sent them.
func addTraffic(f *testing.F) {
	const perKind = 4
	kinds := map[string]int{}
	c := story()
	for step := uint16(1); c.step(storyLength); step++ {
		p, err := wire.Decode(c.scratch.Bytes())
		if err != nil {
			continue // the step sent nothing
		}
		wanted := false
		for _, field := range reflect.VisibleFields(reflect.TypeFor[node.Packet]()) {
			if !reflect.ValueOf(*p).FieldByIndex(field.Index).IsZero() {
				kinds[field.Name]++
				wanted = wanted || kinds[field.Name] <= perKind
			}
		}
		if wanted {
			f.Add(step, false, bytes.Clone(c.scratch.Bytes()))
		}
		c.scratch.Reset()
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[node.Packet]()) {
		if kinds[field.Name] == 0 {
			f.Errorf("no packet of the story has the field %s; make it send one", field.Name)
		}
	}
}

// FuzzPacket hands one packet to every member at some step of the story. They
// must then go on without a panic or a storm, and send only what they would accept.
func FuzzPacket(f *testing.F) {
	const maxSteps = 20000 // the story takes a few hundred
	addTraffic(f)
	f.Fuzz(func(t *testing.T, step uint16, byStream bool, data []byte) {
		fuzztest.BoundAllocation(t, 64<<20+1000*len(data))
		p, err := wire.Decode(data)
		if err != nil {
			return
		}
		c := story()
		for step > 0 && c.step(storyLength) {
			step--
		}
		route := swim.Route{Addr: c.Hosts[0].Addr}
		for _, h := range c.Hosts {
			if swim.IDOf(h.Name) == p.From {
				route.Addr = h.Addr
			}
		}
		if byStream {
			route.Via = swim.Stream
		}
		watchWithCatalog(c)
		for _, h := range c.Running() {
			if h.Addr != route.Addr {
				h.agent.receive(route, p)
			}
		}
		for steps, end := 0, c.now+3*second; c.step(end); steps++ {
			if steps == maxSteps {
				t.Fatalf("the packet set off a storm: %d steps by %v", steps, c.now)
			}
		}
	})
}

// watchWithCatalog shows each running agent's changes to a catalog, as a real agent does.
func watchWithCatalog(c *Cluster) {
	catalogs := map[*agent]*catalog.Catalog{}
	for _, h := range c.Running() {
		catalogs[h.agent] = catalog.New()
		for _, m := range h.Node().Table().All() {
			catalogs[h.agent].Apply([]swim.Change{{New: m}})
		}
	}
	c.OnChange = func(h *Host, change swim.Change) {
		if known := catalogs[h.agent]; known != nil {
			known.Apply([]swim.Change{change})
		}
	}
}
