//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/wait"
)

// forgetful makes an agent's log hold next to nothing, so that syncs must do its work.
var forgetful = []string{"--event-retention-size", "64KiB"}

func putValue(t *testing.T, agent *client.Client, key, value string) (version string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		written, err := agent.PutValue(t.Context(), key, []byte(value), client.Condition{})
		version = written
		return err
	})
	return version
}

func deleteValue(t *testing.T, agent *client.Client, key string) {
	t.Helper()
	agenttest.Eventually(t, func() error { return agent.DeleteValue(t.Context(), key, client.Condition{}) })
}

// flushLog pushes every earlier note out of a forgetful log, and leaves no value behind.
func flushLog(t *testing.T, agent *client.Client, key string) {
	t.Helper()
	for range 12 {
		putValue(t, agent, key, strings.Repeat("x", 16<<10))
	}
	deleteValue(t, agent, key)
}

func statusOf(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	return 0
}

// awaitVersions waits until an agent holds exactly these values for a key, the winner first.
func awaitVersions(t *testing.T, agent *client.Client, key string, want ...string) (versions []api.Version) {
	t.Helper()
	agenttest.Eventually(t, func() (err error) {
		if versions, err = agent.Versions(t.Context(), key); err != nil && statusOf(err) != http.StatusNotFound {
			return err
		}
		if !slices.EqualFunc(versions, want, func(v api.Version, value string) bool { return string(v.ValueBytes()) == value }) {
			return fmt.Errorf("%s is %.300s, not %.40q", key, fmt.Sprintf("%+v", versions), want)
		}
		return nil
	})
	return versions
}

// scribe writes through one agent in all its runs, and knows what must be left.
type scribe struct {
	name  string
	agent *client.Client
	acked atomic.Int64
	// kept is the version of each key that must exist in the end.
	kept map[string]string
	// doomed has keys that another scribe wrote, for this one to delete once they arrive.
	doomed chan api.Written
}

// persist repeats a request until it is acknowledged.
func (s *scribe) persist(t *testing.T, request func() error) {
	ctx, cancel := context.WithTimeout(t.Context(), agenttest.Patience)
	defer cancel()
	var last error
	if wait.Until(ctx, func() bool { last = request(); return last == nil }) != nil {
		t.Errorf("writing through %s: %v", s.name, last)
	}
	s.acked.Add(1)
}

func (s *scribe) put(t *testing.T, key string) {
	s.persist(t, func() (err error) {
		s.kept[key], err = s.agent.PutValue(t.Context(), key, make([]byte, rand.N(2000)), client.Condition{})
		return err
	})
}

func (s *scribe) delete(t *testing.T, key string) {
	s.persist(t, func() error { return s.agent.DeleteValue(t.Context(), key, client.Condition{}) })
	delete(s.kept, key)
}

func (s *scribe) writeUntil(stop context.Context, t *testing.T, next *scribe) {
	for i := 0; stop.Err() == nil && !t.Failed(); i++ {
		fresh, reused := fmt.Sprint(s.name, "/once/", i), fmt.Sprint(s.name, "/often/", rand.N(20))
		switch rand.N(5) {
		case 0:
			s.put(t, fresh)
		case 1:
			s.put(t, reused)
		case 2:
			s.delete(t, reused)
		case 3:
			if len(next.doomed) < cap(next.doomed) {
				s.put(t, fresh)
				next.doomed <- api.Written{Key: fresh, Version: s.kept[fresh]}
				delete(s.kept, fresh)
			}
		case 4:
			if len(s.doomed) > 0 {
				s.deleteIfArrived(t, <-s.doomed)
			}
		}
	}
}

func (s *scribe) deleteIfArrived(t *testing.T, w api.Written) {
	s.kept[w.Key] = w.Version
	if held, err := s.agent.GetValue(t.Context(), w.Key); err == nil && held.Version == w.Version {
		s.delete(t, w.Key)
	}
}

// awaitExactly waits until an agent lists these keys with these versions, and no other.
func awaitExactly(t *testing.T, a *agenttest.Agent, want map[string]string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		list, err := a.Client.Values(t.Context(), "")
		for _, v := range list {
			if v.Version != want[v.Key] {
				return fmt.Errorf("%s holds %s as version %s, not %q", a.Name, v.Key, v.Version, want[v.Key])
			}
		}
		if err == nil && len(list) != len(want) {
			return fmt.Errorf("%s holds %d of %d keys", a.Name, len(list), len(want))
		}
		return err
	})
}

func TestHundredSIGKILLsUnderLoadLoseNoValueAndBringNoneBack(t *testing.T) {
	agents := agenttest.Cluster(t, "a", "b", "c")
	var scribes []*scribe
	for _, a := range agents {
		scribes = append(scribes, &scribe{name: a.Name, agent: client.Unix(a.Socket()), kept: map[string]string{}, doomed: make(chan api.Written, 64)})
	}
	var writing sync.WaitGroup
	stop, stopWriting := context.WithCancel(t.Context())
	defer writing.Wait()
	defer stopWriting()
	for i, s := range scribes {
		writing.Go(func() { s.writeUntil(stop, t, scribes[(i+1)%len(scribes)]) })
	}
	for kill := range 100 {
		i := rand.N(len(agents))
		goal := scribes[i].acked.Load() + 1 + rand.N[int64](30)
		agenttest.Eventually(t, func() error {
			if scribes[i].acked.Load() < goal && !t.Failed() {
				return errors.New("writing has stalled")
			}
			return nil
		})
		if agents[i].Kill(); kill >= 50 {
			agents[i].Args = append(agents[i].Args, forgetful...)
		}
		agents[i].Start()
	}
	stopWriting()
	writing.Wait()
	stopped, want := time.Now(), map[string]string{}
	for _, s := range scribes {
		maps.Copy(want, s.kept)
		for range len(s.doomed) {
			w := <-s.doomed
			want[w.Key] = w.Version
		}
	}
	for i, a := range agents {
		awaitExactly(t, a, want)
		t.Logf("%s acknowledged %d writes, and held all %d keys %v after the last", a.Name, scribes[i].acked.Load(), len(want), time.Since(stopped))
	}
}

func TestWritesOnBothSidesOfAPartitionGiveAllOneWinnerAndTheLosers(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"in the log": nil, "past retention": forgetful} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLAN(t, 4)
			for range l.Hosts {
				l.startNext(flags...)
			}
			l.form()
			left, right := l.agents[0].Client, l.agents[3].Client
			for _, key := range []string{"theme", "deleted", "edited"} {
				putValue(t, left, key, "first")
				awaitVersions(t, right, key, "first")
			}
			l.apply(testbed.Partition(l.Hosts[:2], l.Hosts[2:]))
			putValue(t, left, "theme", "earlier")
			putValue(t, right, "theme", "later")
			deleteValue(t, right, "deleted")
			putValue(t, right, "edited", "kept")
			deleteValue(t, left, "edited")
			flushLog(t, left, "left")
			flushLog(t, right, "right")
			awaitVersions(t, l.agents[1].Client, "theme", "earlier")
			awaitVersions(t, l.agents[2].Client, "theme", "later")

			l.apply()
			tags := map[string]bool{}
			for _, a := range l.agents {
				awaitVersions(t, a.Client, "theme", "later", "earlier")
				awaitVersions(t, a.Client, "edited", "kept")
				awaitVersions(t, a.Client, "deleted")
				read, err := a.GetValue(t.Context(), "theme")
				if tags[read.Version] = true; err != nil || string(read.Bytes) != "later" || read.Conflicts != 1 || len(tags) != 1 {
					t.Errorf("%s reads %+v, %v, and the versions so far are %v", a.Name, read, err, tags)
				}
			}
		})
	}
}

func TestANewMemberWhoseOnlyPeerDiesDeniesNoKeyUntilThatIsForgotten(t *testing.T) {
	t.Parallel()
	l := newLAN(t, 2)
	founder := l.startNext(forgetful...)
	putValue(t, founder.Client, "k", strings.Repeat("x", 16<<10))
	flushLog(t, founder.Client, "filler")
	// The members get through, and the value does not.
	l.apply(testbed.Reset(l.Hosts, l.Hosts), testbed.DropLarge(1000))
	joiner := l.startNext()
	l.form()
	founder.Process.Kill()
	l.awaitProblem(joiner, "swimd forget m0")
	if _, err := joiner.GetValue(t.Context(), "k"); statusOf(err) != http.StatusServiceUnavailable {
		t.Errorf("it answers %v", err)
	}
	l.must(joiner.Forget(t.Context(), founder.Name))
	awaitVersions(t, joiner.Client, "k")
}

func TestAKeysClockStaysSmallOverManyRestarts(t *testing.T) {
	t.Parallel()
	const mostWriters = 9 // its own, and eight earlier ones
	agents := agenttest.Cluster(t, "a", "b")
	for run := range 3 * mostWriters {
		writer, other := agents[run%2], agents[1-run%2]
		writer.Kill()
		putValue(t, writer.Start().Client, "k", fmt.Sprint(run))
		if clock := awaitVersions(t, other.Client, "k", fmt.Sprint(run))[0].Clock; len(clock) != min(run+1, mostWriters) {
			t.Fatalf("after %d restarts the clock is %v", run+1, clock)
		}
	}
}

func TestASnapshotOfARunningAgentRepeatsNoIDAndBringsNoKeyBack(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a", forgetful...).Start()
	b := agenttest.New(t, "b", forgetful...).Joining(a).Start()
	ids := map[string]bool{putValue(t, b.Client, "deleted", "v"): true}
	awaitVersions(t, a.Client, "deleted", "v")
	snapshot := filepath.Join(t.TempDir(), "snapshot")
	b.Signal(syscall.SIGSTOP)
	if out, err := exec.Command("cp", "-a", b.DataDir, snapshot).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	b.Signal(syscall.SIGCONT)
	want := map[string]string{"before": putValue(t, b.Client, "before", "v")}
	deleteValue(t, b.Client, "deleted")
	flushLog(t, b.Client, "filler")
	awaitExactly(t, a, want)
	a.Kill()
	b.Kill()

	if err := errors.Join(os.RemoveAll(b.DataDir), os.Rename(snapshot, b.DataDir)); err != nil {
		t.Fatal(err)
	}
	awaitVersions(t, b.Start().Client, "deleted", "v")
	want["after"] = putValue(t, b.Client, "after", "v")
	if ids[want["before"]] = true; ids[want["after"]] {
		t.Errorf("the id %s is used twice", want["after"])
	}
	awaitExactly(t, a.Start(), want)
	awaitExactly(t, b, want)
}
