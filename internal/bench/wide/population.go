//go:build linux

package wide

import (
	"fmt"
	"math/rand/v2"
	"net/netip"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/swim"
)

// everywhere is the service that each member offers, as an exporter of metrics would be.
const everywhere = "node-exporter"

var (
	roles = []string{"api", "web", "db", "cache", "ingest", "search", "billing-worker", "gpu", "edge-proxy", "kafka"}
	zones = []string{"eu-west-1a", "eu-west-1b", "us-east-2a", "us-east-2c", "ap-south-1a"}
	teams = []string{"payments", "Zürich & Genève", "検索", "core <infra>", `"data" platform`}
	rings = []string{"stable", "canary", "blue", "green"}
)

// population is a cluster drawn from a fixed seed: names of many lengths, 2 to 6
// tags and 1 to 5 instances a member, and services whose sizes have a long tail.
type population struct {
	*rand.Rand
	members []*swim.Member
	// services each have a healthy TCP instance. They leave out everywhere.
	services []string
}

// newPopulation gives each member a loopback address of its own, with this port.
func newPopulation(size int, port uint16) *population {
	p := &population{Rand: rand.New(rand.NewPCG(2027, uint64(size)))}
	popularity, offered := rand.NewZipf(p.Rand, 1.1, 4, uint64(size/5+3)), map[string]bool{}
	for i := range size {
		name := fmt.Sprintf("%s-%x-%d", pick(p, roles), p.Uint64()>>(8*p.IntN(8)), i)
		if p.IntN(4) == 0 {
			name += "." + pick(p, zones)
		}
		entries := append(catalog.TagEntries(nil, p.tags()), catalog.InstanceEntry(p.spec(everywhere, everywhere), true))
		for j := range p.IntN(5) {
			rank := popularity.Uint64()
			service := fmt.Sprintf("%s-%d", roles[rank%uint64(len(roles))], rank)
			entries = append(entries, catalog.InstanceEntry(p.spec(fmt.Sprint(service, "-", j), service), !offered[service] || p.IntN(30) > 0))
			if !offered[service] {
				offered[service], p.services = true, append(p.services, service)
			}
		}
		addr := netip.AddrFrom4([4]byte{127, 1, byte(i / 250), byte(1 + i%250)})
		p.members = append(p.members, &swim.Member{
			ID: swim.IDOf(name), Name: name, Addr: netip.AddrPortFrom(addr, port),
			Run: swim.Run{Generation: 1, Nonce: crowdNonce}, Data: dataOf(1, entries),
		})
	}
	return p
}

func pick[T any](p *population, choices []T) T { return choices[p.IntN(len(choices))] }

func (p *population) member() *swim.Member { return pick(p, p.members) }
func (p *population) service() string      { return pick(p, p.services) }

func (p *population) tags() map[string]string {
	tags := map[string]string{"zone": pick(p, zones), "role": pick(p, roles)}
	for range p.IntN(5) {
		tags[pick(p, []string{"team", "owner.team", "cost-centre", "on_call"})] = pick(p, teams)
	}
	return tags
}

func (p *population) spec(id, service string) catalog.Spec {
	spec := catalog.Spec{ID: id, Name: service, Port: 1024 + p.IntN(60000), Weight: 1 + p.IntN(255), Tags: []string{pick(p, rings)}}
	if p.IntN(3) == 0 {
		spec.Meta = map[string]string{"commit": fmt.Sprintf("%x", p.Uint64()), "team": pick(p, teams)}
	}
	if service != everywhere && p.IntN(8) == 0 {
		spec.Address = fmt.Sprintf("fd00:%x::%x", 1+p.IntN(0xffff), 1+p.IntN(0xffff))
	}
	return spec
}

// text returns about n bytes of JSON.
func (p *population) text(n int) []byte {
	text := fmt.Appendf(nil, `{"team":%q,"ids":[0`, pick(p, teams))
	for len(text) < n {
		text = fmt.Append(text, ",", p.Uint64())
	}
	return append(text, "]}"...)
}
