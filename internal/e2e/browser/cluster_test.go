//go:build e2e

package browser

import (
	"fmt"
	"net/netip"
	"regexp"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/testport"
	"github.com/swimd/swimd/swim"
)

func TestAKilledMemberShowsWithItsEvidenceAndComesBack(t *testing.T) {
	agents := agenttest.Cluster(t, "alpha", "bravo", "charlie", "delta", "echo")
	for i, service := range []string{"web", "api", "web", "db", "web"} {
		agents[i].Register(service, api.Registration{Port: 8080 + i, Tags: []string{"v2"}})
		_, err := agents[i].Client.PatchTags(t.Context(), map[string]*string{"zone": new(string("aabbc"[i]))})
		must(t, err)
	}
	b := open(t, agents[0].HTTP)
	b.wait("#verdict", "All is well.* 5 / 5 .* 3 / 3 .* 5 / 5$").wait("#whose", "Cluster default, seen from alpha")
	b.photograph("well")
	b.click(`.tile[title=bravo]`).wait("#detail", `bravo alive.*Round trip [\d.]+ ms.*zone=a.*By its own word.*api 127.0.0.1:8081 healthy`)

	echo := agents[4]
	echo.Kill()
	b.wait("#verdict", "A member has failed 1 member failed: echo 1 instance unhealthy.* 4 / 5 ")
	b.wait(".tile[title=echo]", "failed").wait("#table-0", "^echo failed").wait("#legend", "4 alive 0 suspect 1 failed")
	b.waitTrue(`document.title.startsWith('A member has failed')`)
	b.waitTrue(`new Set([...document.querySelectorAll('#legend path')].map(p => p.getAttribute('d'))).size === 4`)

	report, err := agents[0].Client.Member(t.Context(), "echo")
	must(t, err)
	failure := report.History[len(report.History)-1]
	stamp := fmt.Sprintf("%d@%s", failure.Lamport, failure.Origin)
	b.wait("#changes", "service.down "+stamp+" web on echo, member failed .* member.failed "+stamp+" echo")
	b.click("#table-0").wait("#detail", stamp+" Crashed: .*Accused by "+failure.Origin+` after .* \d+ pings? refused`)
	b.photograph("failed")
	b.prefer("dark")
	b.photograph("failed-dark")

	b.resize(360, 740)
	b.photograph("narrow-detail")
	b.waitTrue(`document.elementFromPoint(180, 700).closest('#detail')`)
	b.click("#detail .close").wait("#detail", "^$")
	b.prefer("light")
	b.waitTrue(`document.documentElement.scrollWidth <= 360`).wait("#table-0", `^echo failed \d+ s$`)
	b.resize(360, 1400)
	b.photograph("narrow")

	echo.Start()
	b.wait("#headline", "All is well").wait("#changes", "member.joined")
	agents[3].Kill()
	b.wait("#verdict", "A service is down 1 service with no healthy instance: db")
}

// The feed has no item for an instance that starts unhealthy, or that goes while it is.
func TestInstancesThatWereNeverHealthyAreShownUntilTheyGo(t *testing.T) {
	a := agenttest.New(t, "alpha").Start()
	failing := api.Registration{Name: "web", Port: 8081, Check: &api.Check{TCP: closedPort(t)}}
	a.Register("web", api.Registration{Port: 8080})
	a.Register("early", failing)
	b := open(t, a.HTTP).wait("#verdict", "Needs attention 1 instance unhealthy").wait("#table-0", "1 unhealthy")

	a.Register("late", failing)
	b.wait("#findings", "2 instances unhealthy").click("#findings a")
	b.wait("#table .rows", "^web ?early unhealthy alpha 127.0.0.1:8081 check not passing web ?late unhealthy .* passing$")
	b.photograph("instances")
	b.click("#tabs a:nth-child(2)").wait("#table .rows", "web degraded 1 of 3")

	must(t, a.Client.Deregister(t.Context(), "early"))
	must(t, a.Client.Deregister(t.Context(), "late"))
	b.wait("#headline", "All is well").wait("#table .rows", "web healthy 1 of 1")
}

func closedPort(t *testing.T) string {
	addr, claim, err := testport.Reserve()
	must(t, err)
	t.Cleanup(func() { claim.Close() })
	return addr
}

func TestDrainingAndLeavingRaiseNoAlarm(t *testing.T) {
	agents := agenttest.Cluster(t, "alpha", "bravo")
	for _, a := range agents {
		a.Register("web", api.Registration{Port: 8080})
	}
	b := open(t, agents[0].HTTP+"/#member=bravo")
	_, err := agents[1].Client.Drain(t.Context(), "new kernel")
	must(t, err)
	b.wait("#verdict", "All is well 1 member draining: bravo").wait("#detail", "Draining new kernel.*member draining")
	agents[1].Stop(syscall.SIGINT)
	b.wait("#detail", "bravo left.*member left").wait("#verdict", "All is well.* 1 / 1 .* 1 / 1 .* 1 / 1$")
	must(t, agents[0].Client.Forget(t.Context(), "bravo"))
	b.wait("#detail", "no member of this name").wait("#tabs", "Members ?1 Services ?1 Instances ?1")
}

func TestAnAgentThatCannotJoinSaysWhyAndFillsInWhenItHas(t *testing.T) {
	seed := agenttest.New(t, "seed").Start()
	seed.Stop(syscall.SIGINT)
	a := agenttest.New(t, "alpha").Joining(seed).Start()
	b := newTab(t).visit(a.HTTP)
	b.wait("#verdict", "alpha has not joined its cluster yet.*alpha: cannot join").wait("#connection", "Waiting")
	b.photograph("waiting")
	seed.Start()
	b.wait("#verdict", "All is well.* 2 / 2 ").wait("#problems", "^$")
}

func TestBridgedMembersShowTheirSource(t *testing.T) {
	p := play(t, api.Self{Name: "node-0", Cluster: "default"})
	p.populate(3)
	web, err := catalog.Spec{ID: "web", Name: "web", Port: 80}.Normalize()
	must(t, err)
	addr := netip.MustParseAddrPort("10.9.0.1:7946")
	p.Write("node-1",
		catalog.BridgedEntry("legacy", catalog.Bridged{Name: "old-1", Addr: addr, Status: swim.Alive, Instances: []catalog.Spec{web}}),
		catalog.BridgedEntry("legacy", catalog.Bridged{Name: markup("old"), Addr: addr, Status: swim.Failed}))
	p.Write("node-2", catalogtest.Instance(web, false))
	b := open(t, p.addr+"/#group=source").wait("#tiles", "swimd 3 members .*node-2 alive · 1 unhealthy via legacy 2 members, 1 failed")
	b.press("/", "legacy").wait("#matches", "^2 found").wait("#table-1", "^old-1 ?via legacy alive")
	b.click("#table-0").wait("#detail", "Source via legacy Name in pool "+regexp.QuoteMeta(markup("old"))+" Bridged by node-1 .*Reported by node-1")
	b.photograph("bridged")
}

func TestEverythingIsReachedByKeyboard(t *testing.T) {
	p := play(t, api.Self{Name: "node-0", Cluster: "default"})
	p.populate(200)
	b := open(t, p.addr).wait("#headline", "All is well")
	const cursor = "#table:focus .cursor"

	b.press("/", "zone=b rack=r1").wait("#matches", "^10 found")
	b.press(kb.ArrowDown).wait(cursor, "^node-41 ")
	b.press(kb.ArrowDown, kb.ArrowDown, kb.ArrowUp).wait(cursor, "^node-45 ")
	b.press(kb.Enter).wait("#detail:focus", "^node-45 alive.*Round trip 0.42 ms")
	b.photograph("keyboard")
	b.press(kb.Escape).wait("#detail", "^$").wait(cursor, "^node-45 ")

	b.press("/", kb.Backspace, kb.Enter).wait(cursor, "^node-0 ")
	b.press(kb.End).wait(cursor, "^node-199 ").press(kb.Home).wait(cursor, "^node-0 ")
	b.press(kb.Tab).wait(":focus", "^Name").press(kb.Enter, kb.Enter).wait("#table-0", "^node-199 ")

	for tabs := 0; !eval[bool](b, `document.activeElement.id === 'feed-pause'`); tabs++ {
		if tabs == 10 {
			t.Fatal("Tab does not lead to the feed")
		}
		b.press(kb.Tab)
	}
	b.press(" ")
	p.Cluster.Join("newcomer", "10.9.9.9")
	b.wait("#feed-pause:focus", `Resume \(1 change\)`).wait("#changes-0", "^snapshot")
	b.press(" ", kb.Tab).wait("#changes:focus .cursor", "member.joined").press(kb.Enter).wait("#detail", "^newcomer")
}

func TestColoursFollowTheSystemUntilOneIsChosen(t *testing.T) {
	a := agenttest.New(t, "alpha").Start()
	b := open(t, a.HTTP)
	const brightness = `parseInt(getComputedStyle(document.body).backgroundColor.slice(4))`
	b.waitTrue(brightness + " > 200").prefer("dark")
	b.waitTrue(brightness+" < 50").press(kb.Tab, kb.Tab).waitTrue(`document.activeElement.id === 'theme'`)
	b.press(kb.ArrowDown).waitTrue(brightness + " > 200")
	b.visit(a.HTTP).wait("#connection", "Live").waitTrue(brightness + " > 200")
}
