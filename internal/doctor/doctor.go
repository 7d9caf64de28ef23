// Package doctor tests an agent's surroundings and says what to change. It
// changes nothing itself, and talks only to members, seeds and the agent's own listeners.
package doctor

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/gossip"
)

// sample is how many members, and how many seeds, are tested when none is named.
const sample = 3

// Patient is the agent to examine.
type Patient struct {
	Self   api.Self
	Driver *gossip.Driver
	// Members are the other agents that it knows.
	Members          []*api.Member
	DataDir, KeyFile string
	MaxDatagram      int
}

// peer is the other end of a path. A seed has no name until it answers.
type peer struct {
	name string
	addr netip.AddrPort
}

// Examine runs every test. Paths are tested to the chosen members, or else to a few members and seeds.
func (p Patient) Examine(ctx context.Context, chosen []*api.Member) []api.Finding {
	r := &report{}
	peers := peersOf(chosen)
	if len(chosen) == 0 {
		peers = p.samplePeers(ctx, r)
	}
	paths := make([]gossip.Path, len(peers))
	var tests sync.WaitGroup
	for i, peer := range peers {
		tests.Go(func() { paths[i] = p.Driver.Examine(ctx, peer.addr) })
	}
	p.membership(r)
	p.address(r)
	p.keyFile(r)
	p.disk(r)
	p.dns(ctx, r)
	tests.Wait()
	if len(peers) == 0 {
		r.note("paths", "there is no other member or seed to test UDP, TCP and clocks against", "")
	}
	for i, peer := range peers {
		if paths[i].Name != p.Self.Name || peer.name != "" || p.Self.Members[api.Alive] == 1 { // else a seed that is this agent
			p.judge(r, peer, paths[i])
		}
	}
	return r.findings
}

// samplePeers prefers live members. An agent that is alone tries those that it has lost.
func (p Patient) samplePeers(ctx context.Context, r *report) []peer {
	members := slices.DeleteFunc(slices.Clone(p.Members), func(m *api.Member) bool { return !m.Status.Live() })
	if len(members) == 0 {
		members = slices.DeleteFunc(slices.Clone(p.Members), func(m *api.Member) bool { return m.Status != api.Failed })
	}
	rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	peers := peersOf(members[:min(len(members), sample)])

	seeds, failures := p.Driver.LookUpSeeds(ctx)
	for _, err := range failures[:min(len(failures), sample)] {
		r.add(p.seedVerdict(), "seeds", err.Error(), "correct `join`, or the DNS record that it names")
	}
	for _, addr := range seeds[:min(len(seeds), sample)] {
		if !slices.ContainsFunc(peers, func(p peer) bool { return p.addr == addr }) {
			peers = append(peers, peer{addr: addr})
		}
	}
	return peers
}

// seedVerdict is that of a bad seed, which a member that has joined can do without.
func (p Patient) seedVerdict() api.Verdict {
	if p.Self.Members[api.Alive] > 1 {
		return api.VerdictWarn
	}
	return api.VerdictFail
}

func peersOf(members []*api.Member) (peers []peer) {
	for _, m := range members {
		peers = append(peers, peer{m.Name, m.Addr})
	}
	return peers
}

// report collects findings, about the peer that was last set.
type report struct {
	peer     string
	findings []api.Finding
}

func (r *report) add(verdict api.Verdict, test, detail, remedy string) {
	r.findings = append(r.findings, api.Finding{Test: test, Peer: r.peer, Verdict: verdict, Detail: detail, Remedy: remedy})
}

func (r *report) ok(test, format string, args ...any) {
	r.add(api.VerdictOK, test, fmt.Sprintf(format, args...), "")
}

func (r *report) note(test, detail, remedy string) { r.add(api.VerdictNote, test, detail, remedy) }
func (r *report) warn(test, detail, remedy string) { r.add(api.VerdictWarn, test, detail, remedy) }
func (r *report) fail(test, detail, remedy string) { r.add(api.VerdictFail, test, detail, remedy) }
