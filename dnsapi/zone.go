package dnsapi

import (
	"encoding/hex"
	"net/netip"
	"strings"
	"sync"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/internal/catalog"
)

// zone gives names their meaning under one Config.
type zone struct {
	Config
	catalog    *catalog.Catalog
	apex       string // the domain, with its final dot
	cache      cache
	logFailure sync.Once
}

// inquiry is what was asked, with its name in lower case.
type inquiry struct {
	dns.Question
	// room is the most bytes that the reply may take.
	room int
}

// result is what a question resolves to. With no records and the code for
// success, the name exists but has nothing of that type.
type result struct {
	rcode int
	// records need go on only as far as the first that cannot fit.
	records []record
	// weighted says that the records' order is to be drawn for each reply.
	weighted bool
	soa      dns.RR
	// version is that of the snapshot that gave the result. Without one it is not kept.
	version catalog.Version
}

var (
	noData   = result{}
	noName   = result{rcode: dns.RcodeNameError}
	refused  = result{rcode: dns.RcodeRefused}
	tryLater = result{rcode: dns.RcodeServerFailure}
)

func (z *zone) resolve(q inquiry) result {
	synced := z.catalog.IsSynced()
	apex := z.apex
	var r result
	switch {
	case q.Qtype == dns.TypeAXFR || q.Qtype == dns.TypeIXFR:
		return refused
	case dns.IsSubDomain(z.apex, q.Name):
		r = z.underApex(q, dns.SplitDomainName(strings.TrimSuffix(q.Name, z.apex)))
	case strings.HasSuffix(q.Name, ".in-addr.arpa."), strings.HasSuffix(q.Name, ".ip6.arpa."):
		apex = q.Name // each member's reverse name is a zone of its own
		r = z.reverse(q)
	default:
		return refused
	}
	if len(r.records) > 0 {
		return r
	}
	if !synced {
		return tryLater
	}
	if r.rcode != dns.RcodeRefused {
		r.soa = z.soa(apex)
	}
	// Clients ask for both kinds of address all day. No other miss is worth memory.
	if q.Qtype != dns.TypeA && q.Qtype != dns.TypeAAAA && q.Qtype != dns.TypeSRV {
		r.version = catalog.Version{}
	}
	return r
}

// underApex resolves the labels that precede the domain.
func (z *zone) underApex(q inquiry, labels []string) result {
	if len(labels) == 0 {
		return z.atApex(q)
	}
	branch, rest := labels[len(labels)-1], labels[:len(labels)-1]
	switch branch {
	case "service":
		return z.underService(q, rest)
	case "node":
		return z.underNode(q, rest)
	case "addr":
		return z.underAddr(q, rest)
	case nameServerLabel:
		if self := z.catalog.Member(z.Member); self != nil && len(rest) == 0 {
			return result{records: z.hostRecords(q, self.Addr.Addr()), version: self.Version}
		}
	}
	if branch[0] == '_' { // as in Consul, "service" may be left out after a protocol or a tag
		return z.underService(q, labels)
	}
	return noName
}

func (z *zone) atApex(q inquiry) result {
	switch q.Qtype {
	case dns.TypeSOA, dns.TypeANY:
		return result{records: []record{{rr: z.soa(z.apex)}}}
	case dns.TypeNS:
		ns := record{rr: &dns.NS{Hdr: z.header(z.apex, dns.TypeNS), Ns: z.nameServer()}}
		if self := z.catalog.Member(z.Member); self != nil {
			ns.address = z.addressRecord(z.nameServer(), self.Addr.Addr())
		}
		return result{records: []record{ns}}
	}
	return noData
}

func (z *zone) underNode(q inquiry, labels []string) result {
	if len(labels) == 0 {
		return noData
	}
	name := strings.Join(labels, ".")
	if m := z.catalog.Member(name); m != nil && m.Status.Live() {
		if q.Qtype == dns.TypeTXT {
			return result{records: z.tagRecords(q.Name, shownTags(&m.Member)), version: m.Version}
		}
		return result{records: z.hostRecords(q, m.Addr.Addr()), version: m.Version}
	}
	// A member called a.b makes b.node exist.
	if z.catalog.AnyLiveUnder(name) {
		return noData
	}
	return noName
}

// underAddr decodes the name itself, so a target still resolves for a client
// that asks just after its instance has gone.
func (z *zone) underAddr(q inquiry, labels []string) result {
	if len(labels) == 0 {
		return noData
	}
	octets, err := hex.DecodeString(labels[0])
	addr, ok := netip.AddrFromSlice(octets)
	if len(labels) > 1 || err != nil || !ok || addr.Is4In6() {
		return noName
	}
	return result{records: z.hostRecords(q, addr)}
}
