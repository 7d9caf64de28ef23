package dnsapi

import (
	"encoding/hex"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
)

const (
	// srvWeightScale undoes HAProxy's division of SRV weights by 256.
	srvWeightScale  = 256
	maxTXTString    = 255
	nameServerLabel = "ns"
	sourceTag       = "swimd-source"
)

// record is one record of the answer section.
type record struct {
	rr dns.RR
	// address is the additional record that goes wherever rr goes, or nil.
	address dns.RR
	share
}

func (z *zone) header(name string, rrtype uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: rrtype, Class: dns.ClassINET, Ttl: uint32(z.TTL.Seconds())}
}

func (z *zone) nameServer() string { return nameServerLabel + "." + z.apex }

// soa has a fixed serial and timers, since the zone is never transferred.
func (z *zone) soa(apex string) dns.RR {
	soa := &dns.SOA{
		Hdr: z.header(apex, dns.TypeSOA), Ns: z.nameServer(), Mbox: "hostmaster." + z.apex,
		Serial: 1, Refresh: 3600, Retry: 600, Expire: 86400, Minttl: uint32(z.NegativeTTL.Seconds()),
	}
	soa.Hdr.Ttl = soa.Minttl // a resolver caches a miss for the lower of the two
	return soa
}

// nodeName returns a member's name under the domain, if DNS can carry it.
func (z *zone) nodeName(member string) (string, bool) {
	normal, err := catalog.MemberName(member)
	name := member + ".node." + z.apex
	return name, err == nil && normal == member && len(name) < maxNameSize
}

// target returns a name that resolves to the instance's address.
func (z *zone) target(in *api.Instance) string {
	if !in.OwnAddress {
		if name, ok := z.nodeName(in.Member); ok {
			return name
		}
	}
	return hex.EncodeToString(in.Address.AsSlice()) + ".addr." + z.apex
}

// srvRecords gives one record for each instance, less exact repeats, which DNS forbids.
func (z *zone) srvRecords(q inquiry, instances []*api.Instance) (records []record) {
	seen, size := map[dns.SRV]bool{}, 0
	for in := range z.ranked(instances) {
		srv := &dns.SRV{
			Hdr: z.header(q.Name, dns.TypeSRV), Target: z.target(in), Port: in.Port,
			Priority: in.Priority, Weight: uint16(in.Weight) * srvWeightScale,
		}
		if seen[*srv] {
			continue
		}
		seen[*srv] = true
		records = append(records, record{srv, z.addressRecord(srv.Target, in.Address), share{in.Priority, uint32(in.Weight)}})
		if size += minRecordSize + len(srv.Target); size > q.room {
			break
		}
	}
	return records
}

// addressRecords gives one record for each address of the type asked for. It
// has the best priority of the instances there, and the sum of their weights.
func (z *zone) addressRecords(q inquiry, instances []*api.Instance) (records []record) {
	instances = slices.DeleteFunc(instances, func(in *api.Instance) bool { return addressType(in.Address) != q.Qtype })
	index := map[netip.Addr]int{}
	for in := range z.ranked(instances) {
		if _, seen := index[in.Address]; !seen {
			index[in.Address] = len(records)
			records = append(records, record{rr: z.addressRecord(q.Name, in.Address), share: share{priority: in.Priority}})
		}
		if len(records)*minRecordSize > q.room {
			break
		}
	}
	for _, in := range instances {
		if i, given := index[in.Address]; given && records[i].priority == in.Priority {
			records[i].weight += uint32(in.Weight)
		}
	}
	return records
}

// hostRecords answers for a name that has one address.
func (z *zone) hostRecords(q inquiry, addr netip.Addr) []record {
	if addr.IsValid() && (q.Qtype == addressType(addr) || q.Qtype == dns.TypeANY) {
		return []record{{rr: z.addressRecord(q.Name, addr)}}
	}
	return nil
}

func addressType(addr netip.Addr) uint16 {
	if addr.Is4() {
		return dns.TypeA
	}
	return dns.TypeAAAA
}

func (z *zone) addressRecord(name string, addr netip.Addr) dns.RR {
	if addr.Is4() {
		return &dns.A{Hdr: z.header(name, dns.TypeA), A: addr.AsSlice()}
	}
	return &dns.AAAA{Hdr: z.header(name, dns.TypeAAAA), AAAA: addr.AsSlice()}
}

// shownTags returns a member's tags, with one that names its pool if it is bridged.
func shownTags(m *api.Member) map[string]string {
	if m.Source == "" {
		return m.Tags
	}
	tags := maps.Clone(m.Tags)
	tags[sourceTag] = m.Source
	return tags
}

// tagRecords gives one TXT record, key=value, for each tag.
func (z *zone) tagRecords(name string, tags map[string]string) []record {
	var records []record
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		txt := &dns.TXT{Hdr: z.header(name, dns.TypeTXT)}
		for piece := range slices.Chunk([]byte(key+"="+tags[key]), maxTXTString) {
			// miekg/dns reads TXT strings as escaped text.
			txt.Txt = append(txt.Txt, strings.ReplaceAll(string(piece), `\`, `\\`))
		}
		records = append(records, record{rr: txt})
	}
	return records
}
