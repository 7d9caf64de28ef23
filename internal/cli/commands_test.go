package cli

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
)

func TestAFailedMemberIsExplainedAndCanBeForgotten(t *testing.T) {
	t.Parallel()
	agents := agenttest.Cluster(t, "a", "b", "c")
	sh := at(t, agents[0])
	events := sh.spawn("events", "--kind", "member")
	events.WaitOutput("3 members")
	sh.fails("forget c", exitFailed, "swimd leave")

	agents[2].Kill()
	events.WaitOutput("member.failed")
	history := decode[api.MemberReport](t, sh.ok("members c --json")).History
	verdict := history[len(history)-1]
	sh.ok("members C", "failed", "accused by "+verdict.Origin, verdict.Evidence.Cause+": ", "unanswered  TCP refused")
	if failed := decode[[]api.Member](t, sh.ok("members --status failed --json")); len(failed) != 1 {
		t.Errorf("got %v", failed)
	}
	sh.ok("status", "2 alive, 1 failed", agents[0].DNS)

	sh.ok("forget c")
	events.WaitOutput("member.removed")
	sh.fails("members c", exitFailed, "no member")
	events.Stop(os.Interrupt)
}

func TestAnAgentWithAMadeKeyJoinsAndLeaves(t *testing.T) {
	t.Parallel()
	a, b, stranger := agenttest.New(t, "a"), agenttest.New(t, "b"), agenttest.New(t, "stranger").Start()
	a.KeyFile = filepath.Join(t.TempDir(), "keyring")
	b.KeyFile = a.KeyFile
	if err := os.WriteFile(a.KeyFile, []byte(shell{t: t}.ok("keygen")), 0o600); err != nil {
		t.Fatal(err)
	}
	a.Start()
	sh := at(t, b.Start())
	sh.fails("join "+stranger.Addr, exitFailed, "key")
	sh.fails("join host:port", exitFailed, "host:port")
	sh.ok("join "+a.Addr, "2 alive")
	sh.ok("leave", "b has left")
	sh.fails("status", exitFailed, b.Socket())
	a.WaitMember("b", api.Left)
}

func TestServicesAreRegisteredDrainedAndRemoved(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	sh := at(t, a)
	sh.ok("register help --port 80 --weight 0 --tag V2 --meta k=a,b --address 192.0.2.1")
	sh.ok("register db-1 --service db --port 5432 --check-ttl 1h", "once its check passes")
	sh.fails("register web --port 99999", exitFailed, "99999")
	sh.fails("register web --port 80 --check-http=", exitFailed, "check")

	sh.ok("services", "db       0        1\nhelp     1        1\n")
	in := decode[[]api.Instance](t, sh.ok("services help --tag v2 --json"))[0]
	if in.Port != 80 || in.Weight != 0 || in.Meta["k"] != "a,b" || in.Address.String() != "192.0.2.1" {
		t.Errorf("got %+v", in)
	}
	sh.ok("services db --all", "check not passing")
	if err := a.Client.Heartbeat(t.Context(), "db-1", "replica\x1b[2J"); err != nil {
		t.Fatal(err)
	}
	sh.ok("services --local db", `replica\x1b[2J`)

	if _, stderr, status := sh.run("drain", "new", "kernel"); status != 0 || !strings.Contains(stderr, "last healthy instance of db") {
		t.Errorf("drain: status %d: %s", status, stderr)
	}
	sh.ok("members", "draining (new kernel)")
	sh.ok("drain --undo")
	sh.ok("services db", "healthy")
	sh.ok("deregister db-1")
	sh.fails("deregister db-1", exitFailed, "db-1")
}

func TestTagsKeepTheirText(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a", "--tag", "old=1").Start()
	sh, want := at(t, a), map[string]string{"list": " a,b=c ", "trap": "\x1b[2J\n"}
	stdout, stderr, _ := sh.run("tags", "list="+want["list"], "--delete", "old", "trap="+want["trap"])
	if stdout != `list=" a,b=c "`+"\n"+`trap=\x1b[2J\n`+"\n" {
		t.Errorf("got %q and %q", stdout, stderr)
	}
	if got := decode[map[string]string](t, sh.ok("tags --json")); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got, _, _ := sh.run("members", "--tag", "list="+want["list"]); !strings.Contains(got, "alive") {
		t.Errorf("got %q", got)
	}
}

func TestTheUsersAgentIsFoundWithoutAFlag(t *testing.T) {
	t.Parallel()
	state, a := t.TempDir(), agenttest.New(t, "mine")
	a.DataDir = filepath.Join(state, "swimd")
	a.KeyFile = filepath.Join(a.DataDir, "keyring")
	a.Start()
	shell{t, []string{"XDG_STATE_HOME=" + state, "SWIMD_SOCKET="}}.ok("status", "mine")
}

func TestEventsOutlastARestartOfTheAgent(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	sh := at(t, a)
	events := sh.spawn("events", "--json")
	events.WaitOutput(`"type":"snapshot"`)
	a.Stop(syscall.SIGTERM)
	events.WaitOutput("reconnecting")
	a.Start()
	sh.ok("tags run=second")
	events.WaitOutput(`"run":"second"`)
	events.Stop(syscall.SIGTERM)
}

func TestAHeldRegistrationEndsWithItsCommand(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	holder := at(t, a).spawn("register", "web", "--port", "80", "--hold")
	holder.WaitOutput("Holding web")
	at(t, a).ok("services --local", "held")
	holder.Stop(os.Interrupt)
	a.WaitHealthy("web", 0)
}
