package dnsapi

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/swim"
)

func (r *responder) seeded(seed uint64) *responder {
	r.random = rand.New(rand.NewPCG(seed, 0))
	return r
}

func TestRecordsComeByPriorityAndThenByWeight(t *testing.T) {
	c := crowd(4)
	c.Register("m0", catalog.Spec{ID: "web", Port: 80, Weight: 45})
	c.Register("m0", catalog.Spec{ID: "web2", Name: "web", Port: 81, Weight: 45})
	c.Register("m1", catalog.Spec{ID: "web", Port: 80, Weight: 10})
	c.Register("m2", catalog.Spec{ID: "web", Port: 80, Weight: 0})
	c.Register("m3", catalog.Spec{ID: "web", Port: 80, Weight: 255, Priority: 1})
	r := newServer(t, c, settings).newResponder(false).seeded(1)
	for qtype, want := range map[uint16][3]string{ // the light one, then the last two
		dns.TypeA:   {"A 10.1.0.1", "A 10.1.0.2", "A 10.1.0.3"},
		dns.TypeSRV: {"SRV 0 2560 80 m1.node", "SRV 0 0 80 m2.node", "SRV 1 65280 80 m3.node"},
	} {
		lightFirst := 0
		for range 2000 {
			records := r.ask(t, question("web.service", qtype)).Answer
			at := func(i int) string { return data(records[i : i+1])[0] }
			if at(0) == want[0] {
				lightFirst++
			}
			if at(len(records)-2) != want[1] || at(len(records)-1) != want[2] {
				t.Fatalf("got %v", records)
			}
		}
		if lightFirst < 140 || lightFirst > 260 {
			t.Errorf("%s, with a tenth of the weight, came first %d times in 2,000", want[0], lightFirst)
		}
	}
}

func TestEveryInstanceOfALargeServiceSometimesComesFirst(t *testing.T) {
	r := newServer(t, crowd(100), settings).newResponder(true).seeded(1)
	first := map[string]bool{}
	for range 1200 {
		first[r.ask(t, question("web.service", dns.TypeA)).Answer[0].String()] = true
	}
	if len(first) != 100 {
		t.Errorf("%d of 100 came first", len(first))
	}
}

func TestAnAnswerThatDoesNotFitIsCutOpenly(t *testing.T) {
	medium, huge := newServer(t, crowd(300), settings), newServer(t, crowd(1500), settings)
	remote := netip.MustParseAddr("10.3.3.3")
	for name, test := range map[string]struct {
		r      *responder
		client netip.Addr
		edns   uint16
		cutAt  int // 0 for a whole answer
	}{
		"no EDNS":               {medium.newResponder(false), loopback, 0, 512},
		"EDNS below the least":  {medium.newResponder(false), loopback, 1, 512},
		"EDNS":                  {medium.newResponder(false), loopback, 8192, 8192},
		"large EDNS, loopback":  {medium.newResponder(false), loopback, 65535, 0},
		"large EDNS, elsewhere": {medium.newResponder(false), remote, 65535, 1232},
		"the largest datagram":  {huge.newResponder(false), loopback, 65535, 65507},
		"TCP":                   {medium.newResponder(true), remote, 512, 0},
		"TCP past 64 KiB":       {huge.newResponder(true), remote, 512, 65535},
	} {
		t.Run(name, func(t *testing.T) {
			q := question("_web._tcp", dns.TypeSRV)
			if test.edns != 0 {
				q.SetEdns0(test.edns, false)
			}
			raw := test.r.respond(nil, pack(t, q), test.client)
			reply := unpack(t, raw)
			whole := !reply.Truncated && len(slices.Compact(data(reply.Answer))) == 300
			filled := reply.Truncated && len(raw) <= test.cutAt && len(raw) > test.cutAt-90
			if test.cutAt == 0 && !whole || test.cutAt != 0 && !filled {
				t.Errorf("got %d records in %d bytes, TC %v", len(reply.Answer), len(raw), reply.Truncated)
			}
			checkTargets(t, test.r, reply)
		})
	}
}

func TestACutAnswerIsStableOnOneAgentAndDiffersBetweenAgents(t *testing.T) {
	c := crowd(100)
	subset := func(agent string) []string {
		r := newServer(t, c, Config{Domain: apex, Member: agent}).newResponder(false)
		return data(r.ask(t, question("_web._tcp", dns.TypeSRV)).Answer)
	}
	before := subset("m0")
	if !slices.Equal(subset("m0"), before) || slices.Equal(subset("m1"), before) {
		t.Fatalf("m0 gives %q, then %q; m1 gives %q", before, subset("m0"), subset("m1"))
	}
	gone := before[0][len("SRV 0 25600 80 ") : len(before[0])-len(".node")]
	c.SetStatus(gone, swim.Failed)
	after := subset("m0")
	for i, record := range before {
		if slices.Contains(after, record) == (i == 0) {
			t.Errorf("when %s failed, %q became %q", gone, before, after)
		}
	}
}
