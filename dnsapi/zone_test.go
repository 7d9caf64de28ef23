package dnsapi

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"pgregory.net/rapid"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/swim"
)

const apex = "swim.internal."

var (
	loopback = netip.MustParseAddr("127.0.0.1")
	settings = Config{Domain: "Swim.Internal.", Member: "a", Allow: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
)

// sample is a cluster with a little of everything.
func sample() *catalogtest.Cluster {
	c := catalogtest.New()
	for name, ip := range map[string]string{"a": "10.0.0.1", "b.rack": "10.0.0.2", "six": "fd00::6", "dead": "10.0.0.4"} {
		c.Join(name, ip)
	}
	c.Write("a", catalog.TagEntries(nil, map[string]string{"zone": "1", "path": `C:\"x"`})...)
	c.Register("a", catalog.Spec{ID: "Web", Port: 80, Weight: 100, Tags: []string{"V2"}})
	c.Register("a", catalog.Spec{ID: "web2", Name: "web", Port: 81, Weight: 255})
	c.Register("b.rack", catalog.Spec{ID: "web", Port: 80, Priority: 1, Address: "10.9.9.9"})
	c.Register("dead", catalog.Spec{ID: "web", Port: 80, Tags: []string{"old"}})
	c.Register("six", catalog.Spec{ID: "ntp", Port: 123, Protocol: "udp", Weight: 1})
	c.Write("a", catalogtest.Instance(catalog.Spec{ID: "sick", Port: 80}, false))
	c.SetStatus("dead", swim.Failed)
	c.SetStatus("six", swim.Suspect)
	return c
}

// crowd is a cluster in which n members each serve web.
func crowd(n int) *catalogtest.Cluster {
	c := catalogtest.New()
	for i := range n {
		name := fmt.Sprint("m", i)
		c.Join(name, fmt.Sprintf("10.1.%d.%d", i/256, i%256))
		c.Register(name, catalog.Spec{ID: "web", Port: 80, Weight: 100})
	}
	return c
}

func newServer(t rapid.TB, c *catalogtest.Cluster, cfg Config) *Server {
	t.Helper()
	s, err := New(c.Catalog, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// question makes a query. A name without a final dot is under the domain.
func question(name string, qtype uint16) *dns.Msg {
	if !dns.IsFqdn(name) {
		name = strings.TrimPrefix(name+"."+apex, ".")
	}
	return new(dns.Msg).SetQuestion(name, qtype)
}

func pack(t rapid.TB, msg *dns.Msg) []byte {
	t.Helper()
	raw, err := msg.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func unpack(t rapid.TB, raw []byte) *dns.Msg {
	t.Helper()
	msg := new(dns.Msg)
	if err := msg.Unpack(raw); err != nil {
		t.Fatalf("the reply %x cannot be read: %v", raw, err)
	}
	return msg
}

func (r *responder) ask(t rapid.TB, query *dns.Msg) *dns.Msg {
	t.Helper()
	return unpack(t, r.respond(nil, pack(t, query), loopback))
}

// data lists records' types and data, sorted and without the domain.
func data(records []dns.RR) []string {
	var lines []string
	for _, rr := range records {
		text := strings.TrimPrefix(rr.String(), rr.Header().String())
		lines = append(lines, dns.Type(rr.Header().Rrtype).String()+" "+strings.ReplaceAll(text, "."+apex, ""))
	}
	slices.Sort(lines)
	return lines
}

// outcome is a reply in a line.
func outcome(reply *dns.Msg) string {
	switch {
	case len(reply.Answer) > 0:
		return strings.Join(data(reply.Answer), ", ")
	case reply.Rcode == dns.RcodeSuccess:
		return "NODATA"
	}
	return dns.RcodeToString[reply.Rcode]
}

func TestEveryNameHasItsAnswer(t *testing.T) {
	const (
		web     = "SRV 0 25600 80 a.node, SRV 0 65280 81 a.node, SRV 1 0 80 0a090909.addr"
		v2      = "SRV 0 25600 80 a.node"
		members = "SRV 0 25600 7950 a.node, SRV 0 25600 7950 b.rack.node, SRV 0 25600 7950 six.node"
	)
	six, _ := dns.ReverseAddr("fd00::6")
	r := newServer(t, sample(), settings).newResponder(false)
	for ask, want := range map[string]string{
		"SRV _web._tcp":          web,
		"SRV web.service":        web,
		"ANY web.service":        web,
		"SRV _web._tcp.service":  web,
		"SRV v2.web.service":     v2,
		"SRV _web._v2.service":   v2,
		"SRV _web._v2":           v2,
		"A web.service":          "A 10.0.0.1, A 10.9.9.9",
		"A v2.web.service":       "A 10.0.0.1",
		"SRV _ntp._udp":          "SRV 0 256 123 six.node",
		"AAAA ntp.service":       "AAAA fd00::6",
		"SRV _swimd._tcp":        members,
		"SRV swimd.service":      members,
		"A swimd.service":        "A 10.0.0.1, A 10.0.0.2",
		"AAAA swimd.service":     "AAAA fd00::6",
		"A b.rack.node":          "A 10.0.0.2",
		"AAAA six.node":          "AAAA fd00::6",
		"TXT a.node":             `TXT "path=C:\\\"x\"", TXT "zone=1"`,
		"A 0a090909.addr":        "A 10.9.9.9",
		"SOA ":                   "SOA ns hostmaster 1 3600 600 86400 0",
		"NS ":                    "NS ns",
		"A ns":                   "A 10.0.0.1",
		"PTR " + six:             "PTR six.node",
		"AAAA web.service":       "NODATA",
		"A _web._tcp":            "NODATA",
		"MX web.service":         "NODATA",
		"SRV _sick._tcp":         "NODATA",
		"A old.web.service":      "NODATA",
		"AAAA a.node":            "NODATA",
		"TXT six.node":           "NODATA",
		"AAAA 0a090909.addr":     "NODATA",
		"A ":                     "NODATA",
		"A service":              "NODATA",
		"A node":                 "NODATA",
		"A addr":                 "NODATA",
		"A _tcp":                 "NODATA",
		"A _udp":                 "NODATA",
		"A _tcp.service":         "NODATA",
		"A _v2.service":          "NODATA",
		"A rack.node":            "NODATA",
		"A " + six:               "NODATA",
		"SRV _nope._tcp":         "NXDOMAIN",
		"SRV _web._udp":          "NXDOMAIN",
		"SRV web._tcp":           "NXDOMAIN",
		"SRV _web._v3":           "NXDOMAIN",
		"SRV _web._.service":     "NXDOMAIN",
		"A v9.web.service":       "NXDOMAIN",
		"A x.v2.web.service":     "NXDOMAIN",
		`A v2\.web.service`:      "NXDOMAIN",
		"A dead.node":            "NXDOMAIN",
		"A ack.node":             "NXDOMAIN",
		"A 0a0909.addr":          "NXDOMAIN",
		"A x.ns":                 "NXDOMAIN",
		"A web":                  "NXDOMAIN",
		"A example.com.":         "REFUSED",
		"A notswim.internal.":    "REFUSED",
		`A x\.swim.internal.`:    "REFUSED",
		"NS .":                   "REFUSED",
		"AXFR ":                  "REFUSED",
		"PTR 0.10.in-addr.arpa.": "REFUSED",

		"PTR 2.0.0.10.in-addr.arpa.":                 "PTR b.rack.node",
		"PTR 4.0.0.10.in-addr.arpa.":                 "REFUSED",
		"AAAA fd000000000000000000000000000009.addr": "AAAA fd00::9",
	} {
		qtype, name, _ := strings.Cut(ask, " ")
		reply := r.ask(t, question(name, dns.StringToType[qtype]))
		if got := outcome(reply); got != want {
			t.Errorf("%s: got %s, want %s", ask, got, want)
		}
		if negative := want == "NODATA" || want == "NXDOMAIN"; negative != (len(reply.Ns) == 1) {
			t.Errorf("%s: got authority %v", ask, reply.Ns)
		}
		if reply.Authoritative == (want == "REFUSED") || reply.RecursionAvailable || reply.Truncated {
			t.Errorf("%s: got %s", ask, &reply.MsgHdr)
		}
	}
}

func TestNothingIsDeniedBeforeTheFirstSync(t *testing.T) {
	c := catalogtest.Unsynced()
	c.Join("a", "10.0.0.1")
	c.Register("a", catalog.Spec{ID: "web", Port: 80})
	r := newServer(t, c, settings).newResponder(false)
	outcomes := func() (got []string) {
		for _, q := range []*dns.Msg{
			question("web.service", dns.TypeA), question("web.service", dns.TypeAAAA), question("db.service", dns.TypeA),
			question("b.node", dns.TypeA), question("example.com.", dns.TypeA),
		} {
			got = append(got, outcome(r.ask(t, q)))
		}
		return got
	}
	if got := outcomes(); !slices.Equal(got, []string{"A 10.0.0.1", "SERVFAIL", "SERVFAIL", "SERVFAIL", "REFUSED"}) {
		t.Errorf("before: %q", got)
	}
	c.MarkSynced()
	if got := outcomes(); !slices.Equal(got, []string{"A 10.0.0.1", "NODATA", "NXDOMAIN", "NXDOMAIN", "REFUSED"}) {
		t.Errorf("after: %q", got)
	}
}

func TestTheQuestionsCaseIsEchoedAndChangesNothingElse(t *testing.T) {
	r := newServer(t, sample(), settings).newResponder(false)
	lower := r.ask(t, question("_web._tcp", dns.TypeSRV))
	const name = "_WeB._TCP.sWiM.InTeRnAl."
	mixed := r.ask(t, question(name, dns.TypeSRV))
	if mixed.Question[0].Name != name || mixed.Answer[0].Header().Name != name ||
		outcome(mixed) != outcome(lower) || fmt.Sprint(mixed.Extra) != fmt.Sprint(lower.Extra) {
		t.Errorf("got %v\nafter %v", mixed, lower)
	}
}

// checkTargets fails unless each SRV target has one additional record, which is
// also what it resolves to when asked alone.
func checkTargets(t *testing.T, r *responder, reply *dns.Msg) {
	t.Helper()
	for _, rr := range reply.Answer {
		target := rr.(*dns.SRV).Target
		given := slices.DeleteFunc(slices.Clone(reply.Extra), func(rr dns.RR) bool { return rr.Header().Name != target })
		if len(given) != 1 {
			t.Fatalf("%s has the additional records %v", target, given)
		}
		if alone := r.ask(t, question(target, given[0].Header().Rrtype)); outcome(alone) != data(given)[0] {
			t.Fatalf("%s is given as %v, and resolves to %s", target, given, outcome(alone))
		}
	}
}

func TestEveryTargetResolvesEvenIfItsMembersNameCannot(t *testing.T) {
	c := sample()
	long := strings.Repeat(strings.Repeat("x", 50)+".", 4) + "y" // legal, but too long for this domain
	for i, name := range []string{"no spaces", "a..b", "UPPER", strings.Repeat("x", 64), long} {
		c.Join(name, fmt.Sprint("10.2.0.", i))
		c.Register(name, catalog.Spec{ID: "web", Port: 80})
	}
	c.Register("a", catalog.Spec{ID: "own6", Name: "web", Port: 80, Address: "fd00::9"})
	c.Register("a", catalog.Spec{ID: "twin", Name: "web", Port: 81, Weight: 255})
	domain := strings.Repeat("d", 60) + ".internal."
	r := newServer(t, c, Config{Domain: domain}).newResponder(true)
	reply := r.ask(t, question("_web._tcp."+domain, dns.TypeSRV))
	if len(reply.Answer) != 9 {
		t.Fatalf("want 9 records, the twins as one, in %v", reply)
	}
	checkTargets(t, r, reply)
}

func TestALongTagIsSplitAndLosesNothing(t *testing.T) {
	c := sample()
	c.Write("six", catalog.TagEntries(nil, map[string]string{"k": strings.Repeat(`\`, 600)})...)
	txt := newServer(t, c, settings).newResponder(true).ask(t, question("six.node", dns.TypeTXT)).Answer[0].(*dns.TXT).Txt
	if len(txt) != 3 || strings.Join(txt, "") != "k="+strings.Repeat(`\\`, 600) {
		t.Errorf("got %q", txt)
	}
}

func TestNewSettingsApplyToKeptAnswersToo(t *testing.T) {
	s := newServer(t, sample(), settings)
	r := s.newResponder(false)
	ttls := func() [3]uint32 {
		soa := r.ask(t, question("a.node", dns.TypeAAAA)).Ns[0].(*dns.SOA)
		return [3]uint32{r.ask(t, question("a.node", dns.TypeA)).Answer[0].Header().Ttl, soa.Hdr.Ttl, soa.Minttl}
	}
	if s.Configure(Config{Domain: "not a domain", TTL: time.Hour}) == nil || ttls() != [3]uint32{} {
		t.Errorf("a bad domain was accepted, or the TTLs are %v", ttls())
	}
	if err := s.Configure(Config{Domain: apex, TTL: time.Minute, NegativeTTL: 5 * time.Second}); err != nil || ttls() != [3]uint32{60, 5, 5} {
		t.Errorf("got %v, %v", ttls(), err)
	}
}
