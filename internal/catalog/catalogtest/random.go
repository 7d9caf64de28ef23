package catalogtest

import (
	"net/netip"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/swim"
)

// RandomChange makes one change of any kind. It draws on few names, so that changes collide.
func (c *Cluster) RandomChange(t *rapid.T) {
	pick := func(what string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, what) }
	name := pick("member", "a", "b", "c.rack")
	action := pick("action", "join", "status", "register", "register", "register", "deregister", "tag", "drain", "bridge", "bridge", "unbridge")
	if m := c.records[name]; m == nil || m.State.Status == swim.Removed {
		action = "join"
	}
	switch action {
	case "join":
		c.Join(name, pick("address", "10.0.0.1", "10.0.0.2", "fd00::1"))
	case "status":
		c.SetStatus(name, swim.Status(rapid.IntRange(0, int(swim.Removed)).Draw(t, "status")))
	case "register":
		c.Write(name, Instance(catalog.Spec{
			ID: pick("id", "x", "y", "z"), Name: pick("service", "web", "db"), Protocol: pick("protocol", "", "udp"),
			Port: rapid.IntRange(80, 82).Draw(t, "port"), Address: pick("address", "", "10.9.9.9", "fd00::9"),
			Tags: []string{pick("tag", "v1", "v2")}, Weight: rapid.IntRange(0, 2).Draw(t, "weight"),
			Priority: rapid.IntRange(0, 1).Draw(t, "priority"),
		}, pick("check", "passing", "passing", "failing") == "passing"))
	case "deregister":
		c.Write(name, catalog.InstanceRemoval(pick("id", "x", "y", "z")))
	case "tag":
		c.Write(name, catalog.TagEntries(map[string]string{"zone": "", "rack": ""},
			map[string]string{pick("key", "zone", "rack"): pick("value", "1", "2")})...)
	case "drain":
		c.Write(name, catalog.DrainEntry(rapid.Bool().Draw(t, "draining"), pick("reason", "", "upgrade")))
	case "bridge":
		service := pick("service", "web", "db")
		c.Write(name, catalog.BridgedEntry(pick("pool", "p", "q"), catalog.Bridged{
			Name: pick("bridged", "a", "old", "Old"), Addr: netip.MustParseAddrPort(pick("address", "10.0.0.1:7946", "[fd00::7]:7946")),
			Status: rapid.SampledFrom([]swim.Status{swim.Alive, swim.Alive, swim.Suspect, swim.Failed, swim.Left}).Draw(t, "status"),
			Tags:   map[string]string{"zone": pick("value", "1", "2")}, Instances: []catalog.Spec{{ID: pick("id", "x", service), Name: service, Port: 80}},
		}))
	case "unbridge":
		c.Write(name, catalog.BridgedRemoval(pick("pool", "p", "q"), pick("bridged", "a", "old", "Old")))
	}
}

// Newcomer returns the cluster as an agent would see it that had missed every
// change, and learned only the present records.
func (c *Cluster) Newcomer() *Cluster {
	fresh := Unsynced()
	for _, m := range c.records {
		fresh.Apply([]swim.Change{{New: m}})
	}
	if c.IsSynced() {
		fresh.MarkSynced()
	}
	return fresh
}
