//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/internal/bench/measure"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/config"
)

func webOn(name string, port int) string {
	return fmt.Sprintf("0 25600 %d %s.node.swim.internal.", port, name)
}

func TestASerfPoolAppearsThroughoutTheCluster(t *testing.T) {
	t.Parallel()
	key := config.NewKey()
	seed := startSerf(t, "seed", key)
	far := agenttest.New(t, "far").Start()
	feed := far.Record()
	near := agenttest.New(t, "near").Joining(far).Configure(bridgeTo(t, "serf", seed.addr, keyFile(t, key), "")).Start()
	seed.waitBridge(near, "alive")

	web := startSerf(t, "Web-1", key, "-join", seed.addr, "-tag", "role=web")
	if item := waitItem(feed, api.MemberJoined, "web-1"); item.Member.Source != "legacy" || item.Origin != "near" || item.Member.Addr.String() != web.addr {
		t.Errorf("got %+v from %s", item.Member, item.Origin)
	}
	waitDig(t, far, webOn("web-1", 8080))
	if txt := digShort(t, far, "TXT", "web-1.node"); !strings.Contains(txt, `"swimd-source=legacy"`) {
		t.Errorf("TXT is %s", txt)
	}
	table, err := agenttest.Command(t, "members", "--socket", far.Socket()).Output()
	if err != nil || !regexp.MustCompile(`(?m)^web-1 .* alive .* legacy +role=web$`).Match(table) {
		t.Errorf("%v:\n%s", err, table)
	}

	web.run("tags", "-set", "port=9090")
	waitDig(t, far, webOn("web-1", 9090))
	web.run("leave")
	waitItem(feed, api.MemberLeft, "web-1")
	waitDig(t, far, "")

	victim := startSerf(t, "web-2", key, "-join", seed.addr, "-tag", "role=web")
	waitDig(t, far, webOn("web-2", 8080))
	victim.Kill()
	waitItem(feed, api.MemberFailed, "web-2")
	waitDig(t, far, "")
	waitListed(t, far, "far/alive", "near/alive", "seed/alive/legacy", "web-1/left/legacy", "web-2/failed/legacy")
	if err := far.Client.Forget(t.Context(), "web-2"); err == nil || !strings.Contains(err.Error(), "force-leave") {
		t.Errorf("forgetting a bridged member: %v", err)
	}

	near.Stop(os.Interrupt)
	seed.waitBridge(near, "left")
	waitListed(t, far, "far/alive", "near/left")
}

func TestASerfEventReachesOnlyTheBridgingAgentsFeed(t *testing.T) {
	t.Parallel()
	key := config.NewKey()
	seed := startSerf(t, "seed", key)
	far := agenttest.New(t, "far").Start()
	near := agenttest.New(t, "near").Joining(far).Configure(bridgeTo(t, "serf", seed.addr, keyFile(t, key), "")).Start()
	follow := func(a *agenttest.Agent) *agenttest.Process {
		return agenttest.Spawn(t, agenttest.Command(t, "events", "--json", "--topic", "deploy", "--since", "oldest", "--socket", a.Socket()))
	}
	nearFeed, farFeed := follow(near), follow(far)
	far.WaitMember("seed", api.Alive)
	seed.run("event", "deploy", "v42")
	nearFeed.WaitOutput(`"payload":"v42"`)
	if !strings.Contains(nearFeed.Output(), `"origin":"legacy"`) {
		t.Error("the event does not name its pool: ", nearFeed.Output())
	}

	// Events are delivered in causal order, so one that had travelled would come before this one.
	if out, err := agenttest.Command(t, "publish", "deploy", "marker", "--socket", near.Socket()).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if farFeed.WaitOutput(`"payload":"marker"`); strings.Contains(farFeed.Output(), "v42") {
		t.Error("the event left the bridging agent: ", farFeed.Output())
	}
}

func TestAPoolOutlivesOneBridgeAndGoesWithTheLast(t *testing.T) {
	t.Parallel()
	key := config.NewKey()
	web := startSerf(t, "web-1", key, "-tag", "role=web")
	far := agenttest.New(t, "far").Start()
	one := agenttest.New(t, "one").Joining(far).Configure(bridgeTo(t, "serf", web.addr, keyFile(t, key), "")).Start()
	two := agenttest.New(t, "two").Joining(far).Configure(bridgeTo(t, "serf", web.addr, keyFile(t, key), "")).Start()
	waitVia(t, far, "web-1", "one", "two")
	waitListed(t, far, "far/alive", "one/alive", "two/alive", "web-1/alive/legacy")
	waitDig(t, far, webOn("web-1", 8080))

	feed := far.Record()
	one.Kill()
	waitVia(t, far, "web-1", "two")
	web.run("tags", "-set", "marker=1")
	waitItem(feed, api.MemberUpdated, "web-1")
	feed.Never(api.ServiceDown, api.ServiceUpdated, api.MemberRemoved, api.MemberJoined)

	two.Kill()
	waitItem(feed, api.MemberRemoved, "web-1")
	waitDig(t, far, "")
	if got := digShort(t, far, "A", "web-1.node"); got != "" {
		t.Errorf("web-1 still resolves to %s", got)
	}
}

func TestABridgeRestartsUnseenWithItsSeedGoneAndTheKeyRotated(t *testing.T) {
	t.Parallel()
	oldKey, newKey := config.NewKey(), config.NewKey()
	seed := startSerf(t, "seed", oldKey)
	web := startSerf(t, "web-1", oldKey, "-join", seed.addr, "-tag", "role=web")
	far := agenttest.New(t, "far").Start()
	near := agenttest.New(t, "near").Joining(far).Configure(bridgeTo(t, "serf", seed.addr, keyFile(t, oldKey), "")).Start()
	web.waitBridge(near, "alive")
	waitDig(t, far, webOn("web-1", 8080))

	// Each of these fails unless every member, the bridge included, does its part.
	web.run("keys", "-install", newKey)
	web.run("keys", "-use", newKey)
	web.run("keys", "-remove", oldKey)
	if list := web.run("keys", "-list"); !strings.Contains(list, "[3/3]") || strings.Contains(list, oldKey) {
		t.Fatal(list)
	}
	seed.run("leave")
	far.WaitMember("seed", api.Left)

	feed := far.Record()
	near.Stop(syscall.SIGTERM)
	web.waitBridge(near, "left")
	near.Start()
	web.waitBridge(near, "alive")
	web.run("tags", "-set", "marker=1")
	waitItem(feed, api.MemberUpdated, "web-1")
	feed.Never(api.ServiceDown, api.ServiceUp, api.MemberRemoved, api.MemberJoined, api.MemberFailed, api.MemberLeft)
}

func TestAHostMovesFromSerfWithoutLeavingAnswers(t *testing.T) {
	t.Parallel()
	key := config.NewKey()
	web := startSerf(t, "web-1", key, "-tag", "role=web")
	far := agenttest.New(t, "far").Start()

	near := agenttest.New(t, "near").Joining(far).Configure(bridgeTo(t, "serf", web.addr, keyFile(t, key), "")).Start()
	waitDig(t, far, webOn("web-1", 8080))

	feed := far.Record()
	// The host that moves bridges too, beside its own Serf agent of the same name.
	moved := agenttest.New(t, "web-1").Joining(far).Configure(bridgeTo(t, "serf", web.addr, keyFile(t, key), ""))
	moved.Addr = strings.Split(web.addr, ":")[0] + ":0"
	moved.Start()
	waitVia(t, far, "web-1", near.Name, moved.Name)
	waitListed(t, far, "far/alive", "near/alive", "web-1/alive")
	waitDig(t, far, webOn("web-1", 8080))
	moved.Register("web", api.Registration{Port: 8081})
	waitDig(t, far, webOn("web-1", 8081))

	web.run("leave")
	web.Wait()
	moved.Register("marker", api.Registration{Port: 1})
	waitItem(feed, api.ServiceUp, "web-1")
	waitDig(t, far, webOn("web-1", 8081))
	feed.Never(api.ServiceDown, api.MemberLeft, api.MemberRemoved)
}

func TestAMemberlistApplicationIsBridged(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "plainmember")
	if err := measure.Build(t.Context(), "internal/e2e", "./testdata/plainmember", program); err != nil {
		t.Fatal(err)
	}
	oldKey, newKey := config.NewKey(), config.NewKey()
	keys, seedAddr := keyFile(t, oldKey), freeAddress(t)
	start := func(name, addr, meta string) (*agenttest.Process, string) {
		metaFile := writeText(t, filepath.Join(t.TempDir(), "meta"), meta)
		p := agenttest.Spawn(t, exec.Command(program, name, addr, seedAddr, keys, metaFile))
		p.WaitOutput("joined " + name)
		return p, metaFile
	}
	app, metaFile := start("app-1", seedAddr, `{"role": "web"}`)
	far := agenttest.New(t, "far").Start()
	near := agenttest.New(t, "near").Joining(far).
		Configure(bridgeTo(t, "memberlist", seedAddr, keys, "label = 'app'\ndelegate_version = 3")).Start()
	waitDig(t, far, webOn("app-1", 8080))

	for i, ring := range []string{oldKey + "\n" + newKey, newKey + "\n" + oldKey, newKey} {
		writeText(t, keys, ring)
		app.Signal(syscall.SIGHUP)
		near.Signal(syscall.SIGHUP)
		agenttest.Eventually(t, func() error {
			if strings.Count(app.Output(), "reloaded") <= i || strings.Count(near.Output(), "reloaded") <= i {
				return fmt.Errorf("step %d of the rotation is not done", i+1)
			}
			return nil
		})
	}
	writeText(t, metaFile, `{"role": "web", "port": 9090}`)
	app.Signal(syscall.SIGHUP)
	waitDig(t, far, webOn("app-1", 9090))

	leaver, _ := start("leaver", freeAddress(t), "\xff\x00")
	victim, _ := start("victim", freeAddress(t), "")
	waitListed(t, far, "far/alive", "near/alive", "app-1/alive/legacy", "leaver/alive/legacy", "victim/alive/legacy")
	leaver.Stop(os.Interrupt)
	victim.Kill()
	waitListed(t, far, "far/alive", "near/alive", "app-1/alive/legacy", "leaver/failed/legacy", "victim/failed/legacy")

	near.Stop(os.Interrupt)
	app.WaitOutput("gone near-swimd-bridge")
	if strings.Contains(app.Output(), "Marking near-swimd-bridge as failed") {
		t.Error("the bridge did not say goodbye")
	}
	waitDig(t, far, "")
}

func TestABridgeSaysWhyItCannotJoinAndRecoversOnAReload(t *testing.T) {
	t.Parallel()
	key := config.NewKey()
	web := startSerf(t, "web-1", key, "-tag", "role=web")
	keys := keyFile(t, config.NewKey())
	near := agenttest.New(t, "near").Configure(bridgeTo(t, "serf", web.addr, keys, "")).Start()
	waitProblems := func(pattern string) {
		agenttest.Eventually(t, func() error {
			if problems := strings.Join(near.Self().Problems, "\n"); !regexp.MustCompile(pattern).MatchString(problems) {
				return fmt.Errorf("the problems are %q", problems)
			}
			return nil
		})
	}
	waitProblems(`^bridge "legacy" cannot reach its pool.*` + web.addr + `.*key_file.*$`)
	writeText(t, keys, fmt.Sprintf("[\n  %q\n]", key))
	near.Signal(syscall.SIGHUP)
	waitDig(t, near, webOn("web-1", 8080))
	waitProblems(`^$`)

	clash := agenttest.New(t, "clash").Configure(fmt.Sprintf("[[bridge]]\nname = 'x'\nkind = 'serf'\nbind = %q", web.addr)).Launch()
	if clash.Wait() != 1 || !regexp.MustCompile(`^swimd: bridge "x": .*address already in use; .*bind.*\n$`).MatchString(clash.Output()) {
		t.Errorf("on a taken port: %s", clash.Output())
	}
}
