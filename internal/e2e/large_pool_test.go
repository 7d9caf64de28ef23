//go:build e2e

package e2e

import (
	"fmt"
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/bridge/bridgetest"
)

// pushMembers gives a bridge members that offer this port, at an address where nothing answers.
func pushMembers(t *testing.T, to string, at netip.AddrPort, count, port int) {
	t.Helper()
	if err := bridgetest.Push(to, at, count, port, fmt.Sprintf(`{"role":"web","port":%d}`, port)); err != nil {
		t.Fatal(err)
	}
}

func TestABridgeThatHearsNothingFromALargePoolSaysSo(t *testing.T) {
	t.Parallel()
	bind := freeAddress(t)
	near := agenttest.New(t, "near").Configure(fmt.Sprintf("[[bridge]]\nname = 'big'\nkind = 'memberlist'\nbind = %q", bind)).Start()
	feed := near.Record()
	pushMembers(t, bind, netip.MustParseAddrPort(freeAddress(t)), 200, 80)
	feed.Wait(api.MemberSuspect)
	if problems := fmt.Sprint(near.Self().Problems); !strings.Contains(problems, "gets no answers from its pool") {
		t.Error("the problems are ", problems)
	}
}

func TestABridgedPoolOfFiveThousandChangesOneMemberAtATime(t *testing.T) {
	const members = 5000
	bind, silent := freeAddress(t), netip.MustParseAddrPort(freeAddress(t))
	far := agenttest.New(t, "far").Start()
	// Under this profile, the pool takes minutes to give up on a silent member.
	near := agenttest.New(t, "near").Joining(far).Configure(fmt.Sprintf(
		"[[bridge]]\nname = 'big'\nkind = 'memberlist'\nprofile = 'wan'\nbind = %q\n[[bridge.service]]\nname_tag = 'role'\nport_tag = 'port'", bind)).Start()
	pushMembers(t, bind, silent, members, 80)
	far.WaitHealthy("web", members)
	agenttest.New(t, "late").Joining(far).Start().WaitHealthy("web", members)

	feed, before := far.Record(), near.Self().BytesSent
	pushMembers(t, bind, silent, 1, 81)
	waitItem(feed, api.ServiceUpdated, "m0")
	sent := near.Self().BytesSent - before
	t.Logf("one change took %d bytes", sent)
	if sent > 10*members {
		t.Errorf("one change among %d members took %d bytes", members, sent)
	}

	near.Stop(syscall.SIGTERM)
	near.Start()
	pushMembers(t, bind, silent, 1, 82)
	feed.WaitFor("the change after the restart", func(item api.Item) bool { return item.Instance != nil && item.Instance.Port == 82 })
	feed.Never(api.ServiceDown, api.MemberRemoved)

	near.Kill()
	far.WaitHealthy("web", 0)
}
