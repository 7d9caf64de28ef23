package agent_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/config"
)

// keyedCluster gives each agent a key file of its own, as hosts have.
func keyedCluster(t *testing.T, names ...string) (agents []*agenttest.Agent) {
	key := config.NewKey()
	for _, name := range names {
		a := agenttest.New(t, name)
		if len(agents) > 0 {
			a.Joining(agents[0])
		}
		a.KeyFile = writeFile(t, key)
		agents = append(agents, a.Start())
	}
	for _, a := range agents {
		for _, name := range names {
			a.WaitMember(name, api.Alive)
		}
	}
	return agents
}

func changeKeys(t *testing.T, a *agenttest.Agent, change api.KeyChange) (lines []api.KeyProgress, err error) {
	err = a.Client.ChangeKeys(t.Context(), change, func(p api.KeyProgress) { lines = append(lines, p) })
	return lines, err
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %q", err, text)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return strings.TrimSpace(string(text))
}

// wantOneKey checks that all agents run with the one key that their files hold, and returns it.
func wantOneKey(t *testing.T, agents ...*agenttest.Agent) string {
	t.Helper()
	key, prints := readFile(t, agents[0].KeyFile), agents[0].Self().Keys
	for _, a := range agents {
		if got := a.Self().Keys; len(got) != 1 || !slices.Equal(got, prints) || readFile(t, a.KeyFile) != key || strings.Contains(key, "\n") {
			t.Fatalf("%s has the keys %v, and the first agent %v", a.Name, got, prints)
		}
	}
	return key
}

var rotate = api.KeyChange{Action: api.KeyRotate}

func TestRotationGoesUnnoticedAndLogsNoKey(t *testing.T) {
	t.Parallel()
	agents := keyedCluster(t, "a", "b", "c")
	feed, old := agents[1].Record(), wantOneKey(t, agents...)
	lines, err := changeKeys(t, agents[0], rotate)
	check(t, err)
	fresh := wantOneKey(t, agents...)
	if last := lines[len(lines)-1]; fresh == old || last.Step != api.KeyRemove || last.Done != 3 {
		t.Errorf("%+v", lines)
	}
	agents[2].Register("web", web)
	feed.Wait(api.ServiceUp)
	feed.Never(api.MemberSuspect, api.MemberFailed)
	for _, a := range agents {
		if log := a.Output(); strings.Contains(log, old) || strings.Contains(log, fresh) || strings.Contains(log, "rejected") {
			t.Errorf("%s logged a key or a rejection", a.Name)
		}
	}

	// The new key outlives a restart, and the first rotation has let go of the members.
	agents[2].Stop(syscall.SIGTERM)
	agents[2].Start().WaitMember("a", api.Alive)
	_, err = changeKeys(t, agents[2], rotate)
	check(t, err)
	wantOneKey(t, agents...)
}

func TestTheOldKeyStaysWhileAMemberIsAbsentUnlessForced(t *testing.T) {
	t.Parallel()
	agents := keyedCluster(t, "a", "b", "absentee")
	a, absentee, old := agents[0], agents[2], wantOneKey(t, agents...)
	absentee.Stop(syscall.SIGINT)
	a.WaitMember("absentee", api.Left)
	_, err := changeKeys(t, a, rotate)
	wantError(t, err, "absentee (it has left)")
	absentee.Start()
	a.WaitMember("absentee", api.Alive)
	if wantOneKey(t, agents...) != old {
		t.Fatal("a refused rotation changed the key")
	}

	absentee.Stop(syscall.SIGINT)
	a.WaitMember("absentee", api.Left)
	lines, err := changeKeys(t, a, api.KeyChange{Action: api.KeyRotate, Force: true})
	check(t, err)
	if lines[0].Skipped == nil || lines[0].Skipped.Member != "absentee" {
		t.Errorf("%+v", lines)
	}
	waitProblem(t, absentee.Start(), "different key")

	// A reload adopts the key file.
	check(t, os.WriteFile(absentee.KeyFile, []byte(wantOneKey(t, agents[:2]...)), 0o600))
	_, err = absentee.Client.Reload(t.Context())
	check(t, err)
	a.WaitMember("absentee", api.Alive)
}

func TestAnInterruptedRotationCanBeRunAgain(t *testing.T) {
	t.Parallel()
	agents := keyedCluster(t, "a", "b")
	feed := agents[1].Record()
	for _, after := range []api.KeyAction{api.KeyInstall, api.KeyUse} {
		ctx, interrupt := context.WithCancel(t.Context())
		_ = agents[0].Client.ChangeKeys(ctx, rotate, func(p api.KeyProgress) { // what it left is the subject
			if p.Step == after {
				interrupt()
			}
		})
		interrupt()
	}
	_, err := changeKeys(t, agents[0], rotate)
	check(t, err)
	wantOneKey(t, agents...)
	feed.Never(api.MemberSuspect, api.MemberFailed)
}

func TestAMemberThatCannotUseItsKeyFileStopsARotation(t *testing.T) {
	t.Parallel()
	agents := keyedCluster(t, "a", "b")
	old := agents[0].Self().Keys
	check(t, os.RemoveAll(filepath.Dir(agents[1].KeyFile)))
	_, err := changeKeys(t, agents[0], rotate)
	wantError(t, err, "b (cannot use the key file")
	if got := agents[0].Self().Keys; !slices.Equal(got, old) {
		t.Errorf("the keys went from %v to %v", old, got)
	}
}

func TestABadKeyFileFailsTheWholeReload(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start().Configure("tags.v = '2'")
	check(t, os.WriteFile(a.KeyFile, nil, 0o600))
	_, err := a.Client.Reload(t.Context())
	wantError(t, err, "holds no key")
	if self := a.Self(); len(self.Tags) > 0 || len(self.Keys) != 1 {
		t.Errorf("%+v", self)
	}
}
