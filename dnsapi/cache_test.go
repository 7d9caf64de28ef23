package dnsapi

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/miekg/dns"
	"pgregory.net/rapid"

	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

func TestAKeptAnswerEqualsAFreshOne(t *testing.T) {
	var questions []*dns.Msg
	for _, name := range []string{
		"_web._tcp", "_WEB._udp", "Web.service", "web.service", "v1.db.service", "_db._v2.service", "swimd.service",
		"a.node", "rack.node", "c.rack.node", "ns", "", "1.0.0.10.in-addr.arpa.",
	} {
		for _, qtype := range []uint16{dns.TypeSRV, dns.TypeA, dns.TypeAAAA, dns.TypeTXT, dns.TypePTR, dns.TypeNS} {
			questions = append(questions, question(name, qtype))
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		c := catalogtest.Unsynced()
		keeping := newServer(t, c, settings).newResponder(false)
		for range rapid.IntRange(1, 8).Draw(t, "rounds") {
			for range rapid.IntRange(0, 6).Draw(t, "changes") {
				c.RandomChange(t)
			}
			if rapid.Bool().Draw(t, "sync") {
				c.MarkSynced()
			}
			seed, edns := rapid.Uint64().Draw(t, "seed"), rapid.Bool().Draw(t, "edns")
			keeping.seeded(seed)
			fresh := newServer(t, c.Newcomer(), settings).newResponder(false).seeded(seed)
			for _, q := range questions {
				if edns {
					q = q.Copy().SetEdns0(1232, true)
				}
				fresh.server.zone.Load().cache.answers = nil
				got, want := keeping.respond(nil, pack(t, q), loopback), fresh.respond(nil, pack(t, q), loopback)
				if !bytes.Equal(got, want) {
					t.Fatalf("kept %v\nfresh %v", unpack(t, got), unpack(t, want))
				}
			}
		}
	})
}

func TestAKeptAnswerIsServedWithoutAllocating(t *testing.T) {
	r := newServer(t, sample(), settings).newResponder(false)
	for _, q := range []*dns.Msg{withCookie(question("_Web._tcp", dns.TypeSRV)), question("web.service", dns.TypeAAAA)} {
		raw, buf := pack(t, q), make([]byte, 512)
		if n := testing.AllocsPerRun(100, func() { r.respond(buf, raw, loopback) }); n != 0 {
			t.Errorf("%v takes %v allocations", q.Question, n)
		}
	}
}

func TestMissesAndRandomNamesAreNotKept(t *testing.T) {
	s := newServer(t, sample(), settings)
	r := s.newResponder(false)
	for i := range 200 {
		for _, form := range []string{"_x%d._tcp", "x%d.web.service", "_x%d.service", "x%d.node", "%08x.addr", "x%d.com.", "%d.9.9.10.in-addr.arpa."} {
			r.ask(t, question(fmt.Sprintf(form, i), dns.TypeA))
		}
		r.ask(t, question("web.service", uint16(1000+i)))
	}
	if n := len(s.zone.Load().cache.answers); n != 0 {
		t.Errorf("%d answers are kept", n)
	}
}

func TestKeptAnswersStayWithinTheirBudget(t *testing.T) {
	var k cache
	answer := &packed{message: make([]byte, 60000), version: sample().Service("web").Version}
	for i := range 1000 {
		key := fmt.Append(nil, i%500)
		if k.put(key, answer); k.get(key) != answer {
			t.Fatalf("answer %d was not kept", i)
		}
	}
	if held := len(k.answers) * len(answer.message); held > cacheBytes || held < cacheBytes*9/10 {
		t.Errorf("%d bytes are kept, of a budget of %d", held, cacheBytes)
	}
}

func BenchmarkRespond(b *testing.B) {
	for _, instances := range []int{3, 300} {
		s := newServer(b, crowd(instances), settings)
		r, raw := s.newResponder(true), pack(b, withCookie(question("_wEb._TcP", dns.TypeSRV)))
		var buf []byte
		b.Run(fmt.Sprint("kept/", instances), func(b *testing.B) {
			for b.Loop() {
				buf = r.respond(buf, raw, loopback)
			}
		})
		b.Run(fmt.Sprint("fresh/", instances), func(b *testing.B) {
			for b.Loop() {
				clear(s.zone.Load().cache.answers)
				buf = r.respond(buf, raw, loopback)
			}
		})
	}
}
