package dnsapi

import (
	"slices"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
)

// underService resolves NAME, TAG.NAME, _NAME._PROTOCOL and _NAME._TAG.
func (z *zone) underService(q inquiry, labels []string) result {
	underscored := func(i int) bool { return labels[i][0] == '_' }
	switch {
	case len(labels) == 0, len(labels) == 1 && underscored(0):
		return noData // a parent of other names
	case len(labels) == 1:
		return z.service(q, labels[0], selector{addresses: true})
	case len(labels) > 2:
		return noName
	case !underscored(1):
		return z.service(q, labels[1], selector{addresses: true, tag: labels[0]})
	case !underscored(0) || labels[1] == "_":
		return noName
	case labels[1] == "_tcp" || labels[1] == "_udp":
		return z.service(q, labels[0][1:], selector{protocol: labels[1][1:]})
	}
	return z.service(q, labels[0][1:], selector{tag: labels[1][1:]})
}

// selector is what a name says of a service besides which one it is.
type selector struct {
	protocol, tag string // empty for any
	addresses     bool   // whether it has A and AAAA records as well as SRV
}

func (s selector) matches(in *api.Instance) bool {
	return (s.protocol == "" || s.protocol == in.Protocol) && (s.tag == "" || in.HasTag(s.tag))
}

func (z *zone) service(q inquiry, name string, sel selector) result {
	var all []*api.Instance
	r := result{weighted: true}
	if name == catalog.MembersService {
		members := z.catalog.Members()
		all, r.version, sel.protocol = asInstances(members.All), members.Version, "" // gossip uses both
	} else if s := z.catalog.Service(name); s != nil {
		all, r.version = s.All, s.Version
	}
	if !slices.ContainsFunc(all, sel.matches) {
		return noName
	}
	healthy := slices.DeleteFunc(slices.Clone(all), func(in *api.Instance) bool {
		return !in.Healthy || !sel.matches(in) || !in.Address.IsValid()
	})
	switch {
	case q.Qtype == dns.TypeSRV || q.Qtype == dns.TypeANY:
		r.records = z.srvRecords(q, healthy)
	case sel.addresses && (q.Qtype == dns.TypeA || q.Qtype == dns.TypeAAAA):
		r.records = z.addressRecords(q, healthy)
	}
	return r
}

// asInstances presents the members that run swimd as the instances of a service.
func asInstances(members []*api.Member) []*api.Instance {
	values, instances := make([]api.Instance, len(members)), make([]*api.Instance, 0, len(members))
	for i, m := range members {
		if m.Source == "" {
			values[i] = api.Instance{
				Member: m.Name, Address: m.Addr.Addr(), Port: m.Addr.Port(),
				Weight: catalog.DefaultWeight, Healthy: m.Status.Live(),
			}
			instances = append(instances, &values[i])
		}
	}
	return instances
}
