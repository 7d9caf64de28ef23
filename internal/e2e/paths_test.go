//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/testbed"
)

func TestClusterWorksOverWhatAFirewallLeavesAndNamesTheRest(t *testing.T) {
	type hosts = []*testbed.Host
	type faults = []testbed.Fault
	for name, test := range map[string]struct {
		// faults lie between the last host and the others.
		faults func(last, others hosts) faults
		// problem is what the last agent must say before a peer's name, address and port.
		problem string
		// everyPeer is for faults that probes run into. The rest show only where such traffic is due.
		everyPeer bool
	}{
		"UDP blocked outwards": {
			func(last, others hosts) faults { return faults{testbed.Block(testbed.UDP, last, others)} },
			"outbound UDP to", true,
		},
		"UDP blocked inwards": {
			func(last, others hosts) faults { return faults{testbed.Block(testbed.UDP, others, last)} },
			"inbound UDP from", true,
		},
		"UDP blocked both ways": {
			func(last, others hosts) faults {
				return faults{testbed.Block(testbed.UDP, last, others), testbed.Block(testbed.UDP, others, last)}
			},
			"outbound UDP to", true,
		},
		"TCP blocked": {
			func(last, others hosts) faults {
				return faults{testbed.Block(testbed.TCP, last, others), testbed.Block(testbed.TCP, others, last)}
			},
			"outbound TCP to", false,
		},
		"large datagrams dropped": {
			func(_, _ hosts) faults { return faults{testbed.DropLarge(600)} },
			"outbound UDP datagrams of 1200 bytes to", false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLAN(t, 3)
			l.apply(test.faults(l.Hosts[2:], l.Hosts[:2])...)
			l.form()
			l.spreadLargeTags()
			if test.everyPeer {
				for _, peer := range l.agents[:2] {
					l.awaitProblem(l.agents[2], fmt.Sprintf(`%s %s \(%s\) .* port 7950`, test.problem, peer.Name, peer.Host.Addr))
				}
			} else {
				l.awaitProblem(l.agents[2], test.problem+` m[01] \(10\.77\.0\.[12]\) on port 7950`)
				l.awaitProbes()
			}
			l.wantNoFailures()
		})
	}
}

func TestAFirewallsResetAloneFailsNobody(t *testing.T) {
	t.Parallel()
	l := newLAN(t, 3)
	l.form()
	l.awaitProbes()
	l.apply(testbed.Reset(l.Hosts, l.Hosts))
	l.spreadLargeTags() // runs into the resets, on open connections and on new ones
	for _, a := range l.agents {
		l.awaitProblem(a, "TCP")
	}
	l.wantNoFailures()
}

func TestJoiningSaysThatTheAdvertisedAddressIsUnreachable(t *testing.T) {
	t.Parallel()
	const nowhere = "10.77.0.200:7950"
	l := newLAN(t, 2)
	l.startNext()
	l.awaitProblem(l.startNext("--advertise", nowhere), "cannot reach .* advertised address "+nowhere)
	l.wantNoFailures()
}

func TestMembersBehindNATAreKnownByTheirAdvertisedPorts(t *testing.T) {
	t.Parallel()
	l := newLAN(t, 3)
	for _, host := range l.Hosts {
		l.must(host.RewriteSourcePorts())
	}
	l.form()
	l.spreadLargeTags()
	l.awaitProbes()
	for _, a := range l.agents {
		l.awaitAll(a, func(m api.MemberReport) bool { return m.Addr.String() == gossipAddr(a.Host) })
	}
	l.wantNoFailures()
}
