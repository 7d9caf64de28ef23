package dnsapi

import (
	"net/netip"
	"reflect"
	"testing"

	"github.com/miekg/dns"
)

func withOption(q *dns.Msg, option dns.EDNS0) *dns.Msg {
	opt := q.SetEdns0(1232, false).IsEdns0()
	opt.Option = append(opt.Option, option)
	return q
}

func withCookie(q *dns.Msg) *dns.Msg {
	return withOption(q, &dns.EDNS0_COOKIE{Code: dns.EDNS0COOKIE, Cookie: "0123456789abcdef"})
}

// oddQueries each alter a query for a.node in one way.
var oddQueries = map[string]struct {
	edit  func(*dns.Msg)
	rcode int
}{
	"plain":          {func(*dns.Msg) {}, dns.RcodeSuccess},
	"other flags":    {func(q *dns.Msg) { q.RecursionDesired, q.CheckingDisabled, q.AuthenticatedData = false, true, true }, dns.RcodeSuccess},
	"DNSSEC OK":      {func(q *dns.Msg) { q.SetEdns0(4096, true) }, dns.RcodeSuccess},
	"a cookie":       {func(q *dns.Msg) { withCookie(q) }, dns.RcodeSuccess},
	"unknown option": {func(q *dns.Msg) { withOption(q, &dns.EDNS0_LOCAL{Code: 65001}) }, dns.RcodeSuccess},
	"any class":      {func(q *dns.Msg) { q.Question[0].Qclass = dns.ClassANY }, dns.RcodeSuccess},
	"class CHAOS":    {func(q *dns.Msg) { q.Question[0].Qclass = dns.ClassCHAOS }, dns.RcodeRefused},
	"EDNS version 1": {func(q *dns.Msg) { q.SetEdns0(1232, false).IsEdns0().SetVersion(1) }, dns.RcodeBadVers},
	"two OPTs":       {func(q *dns.Msg) { q.SetEdns0(1232, false).SetEdns0(1232, false) }, dns.RcodeFormatError},
	"no question":    {func(q *dns.Msg) { q.Question = nil }, dns.RcodeFormatError},
	"two questions":  {func(q *dns.Msg) { q.Question = append(q.Question, q.Question[0]) }, dns.RcodeFormatError},
	"NOTIFY":         {func(q *dns.Msg) { q.Opcode = dns.OpcodeNotify }, dns.RcodeNotImplemented},
}

func TestOddQueriesGetTheProperReply(t *testing.T) {
	r := newServer(t, sample(), settings).newResponder(false)
	for name, test := range oddQueries {
		q := question("a.node", dns.TypeA)
		test.edit(q)
		reply := r.ask(t, q)
		want := dns.MsgHdr{
			Id: q.Id, Response: true, Opcode: q.Opcode, Rcode: test.rcode, Authoritative: test.rcode == dns.RcodeSuccess,
			RecursionDesired: q.RecursionDesired, CheckingDisabled: q.CheckingDisabled,
		}
		if reply.MsgHdr != want || (len(reply.Answer) == 1) != want.Authoritative || len(q.Question) == 1 && reply.Question[0] != q.Question[0] {
			t.Errorf("%s: got %v", name, reply)
		}
		asked, given := q.IsEdns0(), reply.IsEdns0()
		if (asked == nil) != (given == nil) || given != nil && (given.Do() != asked.Do() || given.Version() != 0 || len(given.Option) != 0) {
			t.Errorf("%s: %v was answered with %v", name, asked, given)
		}
	}
}

func TestScrapsAndResponsesGetNoAnswer(t *testing.T) {
	r := newServer(t, sample(), settings).newResponder(false)
	raw := pack(t, question("a.node", dns.TypeA))
	for _, ignored := range [][]byte{nil, raw[:headerSize-1], r.respond(nil, raw, loopback)} {
		if reply := r.respond(nil, ignored, loopback); len(reply) != 0 {
			t.Errorf("%x was answered with %x", ignored, reply)
		}
	}
	for _, cut := range [][]byte{raw[:headerSize], raw[:headerSize+4]} {
		if got := outcome(unpack(t, r.respond(nil, cut, loopback))); got != "FORMERR" {
			t.Errorf("%x got %s", cut, got)
		}
	}
}

func TestOnlyLoopbackAndAllowedNetworksAreAnswered(t *testing.T) {
	r := newServer(t, sample(), settings).newResponder(false)
	raw := pack(t, question("a.node", dns.TypeA))
	for client, allowed := range map[string]bool{
		"127.0.0.9": true, "::1": true, "::ffff:127.0.0.1": true, "10.1.2.3": true, "::ffff:10.1.2.3": true,
		"192.0.2.1": false, "fd00::1": false,
	} {
		reply := r.respond(nil, raw, netip.MustParseAddr(client))
		if got := outcome(unpack(t, reply)); (got != "REFUSED") != allowed || !allowed && len(reply) > len(raw) {
			t.Errorf("%s got %s in %d bytes", client, got, len(reply))
		}
	}
}

// FuzzRespond holds the fast path to miekg/dns's reading of the same bytes.
func FuzzRespond(f *testing.F) {
	for _, test := range oddQueries {
		for _, q := range []*dns.Msg{question("_wEb._tcp", dns.TypeSRV), question("1.0.0.10.in-addr.arpa.", dns.TypePTR)} {
			test.edit(q)
			f.Add(pack(f, q))
		}
	}
	r := newServer(f, sample(), settings).newResponder(false)
	f.Fuzz(func(t *testing.T, raw []byte) {
		reply := r.respond(nil, raw, loopback)
		if len(reply) == 0 {
			return
		}
		parsed, rcode := parse(raw)
		if scanned, plain := scan(raw); plain && (rcode != dns.RcodeSuccess || !reflect.DeepEqual(scanned, parsed)) {
			t.Fatalf("scanned %+v, but parsed %+v with code %d", scanned, parsed, rcode)
		}
		msg := unpack(t, reply)
		if !msg.Response || msg.Id != parsed.id || msg.Rcode == dns.RcodeServerFailure || len(reply) > max(512, int(parsed.udpSize)) {
			t.Fatalf("got %d bytes: %v", len(reply), msg)
		}
	})
}
