package dnsapi

import (
	"encoding/hex"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// reverse answers for live members' addresses. Any other is not ours to deny.
func (z *zone) reverse(q inquiry) result {
	addr, ok := reversedAddress(q.Name)
	if !ok {
		return refused
	}
	members := z.catalog.LiveAt(addr)
	r := refused
	for _, m := range members.All {
		r.rcode, r.version = dns.RcodeSuccess, members.Version
		if q.Qtype == dns.TypePTR || q.Qtype == dns.TypeANY {
			if name, ok := z.nodeName(m.Name); ok {
				r.records = append(r.records, record{rr: &dns.PTR{Hdr: z.header(q.Name, dns.TypePTR), Ptr: name}})
			}
		}
	}
	return r
}

// reversedAddress is the inverse of dns.ReverseAddr.
func reversedAddress(name string) (netip.Addr, bool) {
	labels := dns.SplitDomainName(name)
	digits := labels[:len(labels)-2]
	slices.Reverse(digits)
	addr, err := netip.ParseAddr(strings.Join(digits, "."))
	if err != nil {
		octets, _ := hex.DecodeString(strings.Join(digits, "")) // the round trip below checks it
		addr, _ = netip.AddrFromSlice(octets)
	}
	again, _ := dns.ReverseAddr(addr.String())
	return addr, again == name
}
