//go:build e2e && linux

package upgrade

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/groups/grouptest"
	"github.com/swimd/swimd/internal/testbed"
)

// The run that wrote this folder ended with SIGKILL. The keys that begin with "old:" are only in its
// checkpoint, and old:deleted was deleted before that. Only its log has the other keys' last writes, the
// delete of deleted-in-log, the group audit, and billing's last ack. Of the orders a to e, billing had
// acknowledged a, c and e, and nacked b. The group retired had acknowledged two, and was deleted.
const valuesAndGroups = "testdata/v1-values-and-groups"

const years = 5 * 365 * 24 * time.Hour

// startSharing starts web-1 from the folder as if that were this old. It checks that run, kills it, and checks and returns the next.
func startSharing(t *testing.T, age time.Duration, check func(*testbed.Agent)) *testbed.Agent {
	dir, network := t.TempDir(), must(testbed.New(2))
	t.Cleanup(network.Close)
	must(0, os.CopyFS(dir, os.DirFS(valuesAndGroups)))
	for _, segment := range must(filepath.Glob(filepath.Join(dir, "events-default/*.log"))) {
		backdate(segment, age)
	}
	start := func() *testbed.Agent {
		web := must(network.Hosts[0].StartAgent(t.Context(), testbed.AgentSpec{Command: []string{agenttest.Binary(t)}, Name: "web-1", Dir: dir}))
		agenttest.Eventually(t, func() error {
			_, err := web.Groups(t.Context()) // until it has stopped waiting for its saved peer
			return err
		})
		equal(t, "damaged files", append(must(filepath.Glob(dir+"/*damaged*")), must(filepath.Glob(dir+"/*/*damaged*"))...), nil)
		check(web)
		return web
	}
	first := start()
	must(0, first.Process.Signal(os.Kill))
	<-first.Process.Exited()
	return start()
}

func checkValues(t *testing.T, a *testbed.Agent) {
	var held []string
	for _, value := range must(a.Values(t.Context(), "")) {
		for _, v := range must(a.Versions(t.Context(), value.Key)) {
			held = append(held, fmt.Sprintf("%s %q %s %s %v", v.Key, v.ValueBytes(), v.Origin, v.Time.Format(time.StampMilli), v.Clock))
		}
	}
	equal(t, "the values", held, []string{
		`new:own "only in the log" web-1 Jan  4 13:38:14.777 map[fcfa12588a6e98f6:1]`,
		`new:peers "also only in the log" db-1 Jan  4 13:38:14.963 map[14aa7b5feb55e94a:1]`,
		`old:bytes "\xff\x00" db-1 Jan  4 13:37:38.602 map[cd6964b62a78bf86:1]`,
		`old:city "Zürich" web-1 Jan  4 13:37:38.593 map[d0f5485eb4b6631e:1]`,
		`old:empty "" web-1 Jan  4 13:37:38.622 map[d0f5485eb4b6631e:2]`,
		`old:theme "light" db-1 Jan  4 13:37:38.727 map[cd6964b62a78bf86:3]`,
		`old:theme "sepia" web-1 Jan  4 13:37:38.722 map[d0f5485eb4b6631e:5]`,
		`replaced-in-log "second" web-1 Jan  4 13:38:15.204 map[cd6964b62a78bf86:2 fcfa12588a6e98f6:2]`,
	})
	equal(t, "the conflict's ETag", must(a.GetValue(t.Context(), "old:theme")).Version, "cd6964b62a78bf86-3~8c40ac8055e521d7")
}

func checkGroups(t *testing.T, a *testbed.Agent) {
	grouptest.Await(t, a.Client, "audit", 0, 1)
	grouptest.Await(t, a.Client, "billing", 0, 2)
	equal(t, "the groups", must(a.Groups(t.Context())), []api.Group{
		{Name: "audit", Topics: []string{"other"}, AckTimeout: api.Duration(30 * time.Second), Lag: 1, Consumers: map[string]int{}},
		{Name: "billing", Topics: []string{"orders.*", "refunds"}, AckTimeout: api.Duration(5 * time.Minute), MaxAttempts: 7, Lag: 2, Consumers: map[string]int{}},
	})
}

// drain describes what a group delivers until it has no lag.
func drain(t *testing.T, a *testbed.Agent, group string, topics ...string) (seen []string) {
	var mu sync.Mutex
	stop := grouptest.Consume(t, a.Client, group, client.ConsumeOptions{Topics: topics}, func(_ context.Context, item api.Item) error {
		mu.Lock()
		defer mu.Unlock()
		for i := range item.Missed {
			item.Missed[i].Origin = "" // the log may have forgotten the name
		}
		seen = append(seen, fmt.Sprintf("%s %s%s %v, attempt %d", item.Type, item.Reason, item.Bytes(), item.Missed, item.Attempt))
		return nil
	})
	grouptest.Await(t, a.Client, group, 1, 0)
	stop()
	slices.Sort(seen)
	return seen
}

func TestAFolderOfTheFirstVersionKeepsItsValuesAndGroups(t *testing.T) {
	t.Parallel()
	web := startSharing(t, 0, func(a *testbed.Agent) { checkValues(t, a); checkGroups(t, a) })
	equal(t, "billing's holes", drain(t, web, "billing"), []string{"event order b [], attempt 2", "event order d [], attempt 1"})
	equal(t, "the orders of a deleted group that is made again", len(drain(t, web, "retired", "orders.*")), 5)
	equal(t, "its old limit of attempts", must(web.Group(t.Context(), "retired")).MaxAttempts, 0)
}

// Its saved peer is at an address where nobody answers.
func TestAMemberFromBeforeValuesHasThemWithoutItsAbsentPeer(t *testing.T) {
	t.Parallel()
	dir, network := t.TempDir(), must(testbed.New(2))
	t.Cleanup(network.Close)
	must(0, os.CopyFS(dir, os.DirFS("testdata/v1/folder")))
	spec := testbed.AgentSpec{Command: []string{agenttest.Binary(t)}, Name: "web-1", Dir: dir, Flags: []string{"--join", network.Hosts[1].Addr.String()}}
	web := must(network.Hosts[0].StartAgent(t.Context(), spec))
	agenttest.Eventually(t, func() error {
		_, err := web.Values(t.Context(), "")
		return err
	})
}

func TestYearsLaterItStillHasThemAndNamesTheEventsThatHaveExpired(t *testing.T) {
	t.Parallel()
	web := startSharing(t, years, func(a *testbed.Agent) { checkValues(t, a); checkGroups(t, a) })
	equal(t, "billing's holes", drain(t, web, "billing"), []string{"gap expired [{ 2 4 7ed3382bb3e69e03-4}], attempt 1"})
}
