package dnsapi

import (
	"net/netip"
	"testing"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

func TestBridgedMembersAreAnsweredAndMarkedWhateverTheirNeighboursHold(t *testing.T) {
	c := catalogtest.New()
	c.Join("a", "10.0.0.1")
	report := func(name, addr string, port int) {
		c.Write("a", catalog.BridgedEntry("legacy", catalog.Bridged{
			Name: name, Addr: netip.MustParseAddrPort(addr), Tags: map[string]string{"role": "web", "swimd-source": "forged", "bad": "\xff"},
			Instances: []catalog.Spec{{ID: "web", Port: port}},
		}))
	}
	report("Old", "10.0.1.1:7946", 80)
	report("my host\x00", "10.0.1.2:7946", 81)
	report("bad-port", "10.0.1.3:7946", 99999)
	report("bad-address", "0.0.0.0:7946", 82)
	odd := c.Service("web").All[0].Member

	r := newServer(t, c, settings).newResponder(false)
	for _, test := range []struct {
		name  string
		qtype uint16
		want  string
	}{
		{"_web._tcp", dns.TypeSRV, "SRV 0 0 80 old.node, SRV 0 0 81 " + odd + ".node"},
		{odd + ".node", dns.TypeA, "A 10.0.1.2"},
		{"old.node", dns.TypeTXT, `TXT "role=web", TXT "swimd-source=legacy"`},
		{"1.1.0.10.in-addr.arpa.", dns.TypePTR, "PTR old.node"},
		{"swimd.service", dns.TypeA, "A 10.0.0.1"},
	} {
		if got := outcome(r.ask(t, question(test.name, test.qtype))); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
