package agent_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

func put(t *testing.T, a *agenttest.Agent, key, value string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		_, err := a.Client.PutValue(t.Context(), key, []byte(value), client.Condition{})
		if !hasStatus(err, http.StatusTooManyRequests) {
			check(t, err)
		}
		return err
	})
}

// absent is what waitValue calls a key that does not exist.
const absent = "(absent)"

// waitValue waits until an agent holds exactly these versions of a key, the winner first.
func waitValue(t *testing.T, a *agenttest.Agent, key string, want ...string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		versions, err := a.Client.Versions(t.Context(), key)
		var got []string
		if hasStatus(err, http.StatusNotFound) {
			got, err = []string{absent}, nil
		}
		for _, v := range versions {
			got = append(got, string(v.ValueBytes()))
		}
		if err == nil && fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			err = fmt.Errorf("%s holds %.40q for %s, not %.40q", a.Name, got, key, want)
		}
		return err
	})
}

func TestAValueIsWrittenOnAnyMemberAndReadOnAll(t *testing.T) {
	t.Parallel()
	cluster := agenttest.Cluster(t, "a", "b")
	a, b := cluster[0], cluster[1]
	put(t, a, "config:theme", "dark")
	waitValue(t, b, "config:theme", "dark")
	put(t, b, "config:theme", "light")
	put(t, b, "a//b/../c", "")
	waitValue(t, a, "config:theme", "light")
	check(t, a.Client.DeleteValue(t.Context(), "config:theme", client.Condition{}))
	waitValue(t, b, "config:theme", absent)

	late := agenttest.New(t, "late").Joining(a).Start()
	waitValue(t, late, "a//b/../c", "")
	late.Kill()
	waitValue(t, late.Start(), "a//b/../c", "")
	if list, err := late.Client.Values(t.Context(), ""); err != nil || len(list) != 1 || list[0].Origin != "b" {
		t.Errorf("the list is %+v, %v", list, err)
	}
}

// forgetful makes an agent's log hold next to nothing.
var forgetful = []string{"--event-retention-size", "64KiB"}

func forgetfulPair(t *testing.T) (a, b *agenttest.Agent) {
	a = agenttest.New(t, "a", forgetful...).Start()
	b = agenttest.New(t, "b", forgetful...).Joining(a).Start()
	a.WaitMember("b", api.Alive)
	firstAnswer(t, b, "nothing") // killed before its first sync, it would wait for one for ever
	return a, b
}

// flush pushes every earlier note out of a forgetful log, and leaves no value behind.
func flush(t *testing.T, a *agenttest.Agent) {
	t.Helper()
	for range 12 {
		put(t, a, "filler", strings.Repeat("x", 16<<10))
	}
	remove(t, a, "filler")
}

func remove(t *testing.T, a *agenttest.Agent, key string) {
	t.Helper()
	check(t, a.Client.DeleteValue(t.Context(), key, client.Condition{}))
}

// firstAnswer returns what an agent says of a key as soon as it says anything but 503.
func firstAnswer(t *testing.T, a *agenttest.Agent, key string) (answer string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		value, err := a.Client.GetValue(t.Context(), key)
		if answer = string(value.Bytes); hasStatus(err, http.StatusNotFound) {
			answer, err = absent, nil
		}
		return err
	})
	return answer
}

func hasStatus(err error, status int) bool {
	p, ok := errors.AsType[*api.Problem](err)
	return ok && p.Status == status
}

func TestAcknowledgedWritesOutliveASIGKILLInTheirMidst(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"in the log": nil, "past retention": forgetful} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, padding := agenttest.New(t, "a", args...).Start(), strings.Repeat("x", 2000)
			put(t, a, "deleted", "v")
			remove(t, a, "deleted")
			var acknowledged sync.Map
			for run := range 3 {
				var writers sync.WaitGroup
				for writer := range 4 {
					writers.Go(func() {
						for i := 0; ; i++ {
							key := fmt.Sprint(run, "/", writer, "/", i)
							if _, err := a.Client.PutValue(t.Context(), key, []byte(key+padding), client.Condition{}); err != nil {
								if _, refused := errors.AsType[*api.Problem](err); refused {
									t.Error(err)
									a.Kill()
								}
								return
							}
							if acknowledged.Store(key, true); i == 25 {
								a.Kill()
							}
						}
					})
				}
				writers.Wait()
				a.Start()
			}
			acknowledged.Range(func(key, _ any) bool {
				if got := firstAnswer(t, a, key.(string)); got != key.(string)+padding {
					t.Errorf("%s is %.20q", key, got)
				}
				return true
			})
			waitValue(t, a, "deleted", absent)
		})
	}
}

func TestMembersCatchUpOnWhatNoLogHasAndADeleteHolds(t *testing.T) {
	t.Parallel()
	a, b := forgetfulPair(t)
	put(t, a, "deleted", "v")
	put(t, a, "changed", "old")
	waitValue(t, b, "changed", "old")
	b.Kill()
	remove(t, a, "deleted")
	put(t, a, "changed", "new")
	put(t, a, "added", "v")
	flush(t, a)

	fresh := agenttest.New(t, "fresh", forgetful...).Joining(a).Start()
	if got := firstAnswer(t, fresh, "added"); got != "v" {
		t.Errorf("a new member first said %q", got)
	}
	b.Start()
	for _, member := range []*agenttest.Agent{b, a, fresh} {
		waitValue(t, member, "added", "v")
		waitValue(t, member, "changed", "new")
		waitValue(t, member, "deleted", absent)
	}
}

func TestWritesAcrossACutGiveOneWinnerAndReadableLosers(t *testing.T) {
	t.Parallel()
	a, b := forgetfulPair(t)
	put(t, a, "theme", "first")
	put(t, a, "edited", "first")
	waitValue(t, b, "edited", "first")
	// They take turns to run, and no log keeps what either wrote.
	b.Kill()
	put(t, a, "theme", "earlier")
	remove(t, a, "edited")
	flush(t, a)
	a.Kill()
	b.Start()
	put(t, b, "theme", "later")
	put(t, b, "edited", "offline")
	put(t, b, "new", "offline")
	flush(t, b)
	feed := b.RecordOnly(client.FeedFilter{Prefixes: []string{"theme"}})
	a.Start()
	for _, member := range []*agenttest.Agent{a, b} {
		waitValue(t, member, "theme", "later", "earlier")
		waitValue(t, member, "edited", "offline")
		waitValue(t, member, "new", "offline")
	}
	read, err := a.Client.GetValue(t.Context(), "theme")
	check(t, err)
	if item := feed.Wait(api.ValueSet); item.Conflicts != 1 || read.Conflicts != 1 || item.Version != read.Version || *item.Value != "later" || item.Origin != "a" {
		t.Errorf("b's feed has %+v, and a reads %+v", item, read)
	}
	get := agenttest.Spawn(t, agenttest.Command(t, "kv", "get", "theme", "--socket", a.Socket()))
	get.WaitOutput("won over 1 concurrent version")
	if counts := b.Self().Values; counts.Keys != 3 || counts.Conflicts != 1 {
		t.Errorf("status has %+v", counts)
	}
	_, err = a.Client.PutValue(t.Context(), "theme", []byte("settled"), client.Condition{IfMatch: read.Version})
	check(t, err)
	waitValue(t, b, "theme", "settled")
}

func TestARestoredBackupBringsNothingBackAndItsNewWritesCount(t *testing.T) {
	t.Parallel()
	a, b := forgetfulPair(t)
	put(t, b, "deleted", "v")
	b.Stop(syscall.SIGINT)
	backup := filepath.Join(t.TempDir(), "backup")
	check(t, os.CopyFS(backup, os.DirFS(b.DataDir)))
	b.Start()
	put(t, b, "after the backup", "v")
	remove(t, b, "deleted")
	waitValue(t, a, "after the backup", "v")
	waitValue(t, a, "deleted", absent)
	flush(t, a)
	a.Kill()
	b.Kill()

	check(t, errors.Join(os.RemoveAll(b.DataDir), os.Rename(backup, b.DataDir)))
	waitValue(t, b.Start(), "deleted", "v")
	put(t, b, "after the restore", "v")
	a.Start()
	for _, member := range []*agenttest.Agent{a, b} {
		waitValue(t, member, "after the restore", "v")
		waitValue(t, member, "after the backup", "v")
		waitValue(t, member, "deleted", absent)
	}
}

func TestSubscribersOfEventsSeeNothingOfNotes(t *testing.T) {
	t.Parallel()
	a, b := forgetfulPair(t)
	publish(t, a, "kv", "one", client.PublishOptions{Acks: 2})
	put(t, a, "k", "v")
	publish(t, a, "kv", "two", client.PublishOptions{Acks: 2})
	lines, got := readUntil(t, b, since(api.Oldest), "two")
	if got != "one two" || lines[1].Seq != lines[0].Seq+1 || firstAnswer(t, b, "k") != "v" {
		t.Fatalf("it read %+v, or lacks the value that was written before the last", lines)
	}
	// Retention now drops notes that the subscriber never passed, and then notes that b never got.
	flush(t, a)
	b.Kill()
	flush(t, a)
	put(t, a, "k", "missed")
	waitValue(t, b.Start(), "k", "missed")
	flush(t, b)
	publish(t, b, "kv", "three", client.PublishOptions{})
	if _, got := readUntil(t, b, since(lines[1].Cursor), "three"); got != "three" {
		t.Errorf("it resumed with %q", got)
	}
}

func TestARestartedFounderNeverDeniesAKeyThatWasWrittenMeanwhile(t *testing.T) {
	t.Parallel()
	a, b := forgetfulPair(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGKILL} {
		a.WaitMember("b", api.Alive)
		a.Signal(signal)
		a.Wait()
		put(t, b, signal.String(), "v")
		flush(t, b)
		if got := firstAnswer(t, a.Start(), signal.String()); got != "v" {
			t.Errorf("after it was %v, it first said %q", signal, got)
		}
	}
}

func TestTrafficFallsBackToPingsOnceValuesAgree(t *testing.T) {
	t.Parallel()
	a, b := forgetfulPair(t)
	b.Kill()
	put(t, a, "k", "v")
	flush(t, a)
	waitValue(t, b.Start(), "k", "v")
	// Each sends one datagram a second, of under 150 bytes. A sync takes two more from each.
	const window, budget = 3 * time.Second, 2 * 4 * 150
	var start time.Time
	var before uint64
	agenttest.Eventually(t, func() error {
		sent := a.Self().BytesSent + b.Self().BytesSent
		if start.IsZero() || sent-before > budget {
			start, before = time.Now(), sent
		}
		if time.Since(start) < window {
			return fmt.Errorf("they have not yet sent under %d bytes in %v", budget, window)
		}
		return nil
	})
}

func TestOneCursorResumesMembersValuesAndEvents(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	all := client.FeedFilter{Kinds: []string{"service", "kv", "event"}}
	lines, _ := readUntil(t, a, all, "snapshot")
	a.Register("web", web)
	put(t, a, "k", "v")
	all.Since = lines[0].Cursor
	lines, first := readUntil(t, a, all, "kv.set")
	publish(t, a, "t", "end", client.PublishOptions{})
	all.Since = lines[len(lines)-1].Cursor
	if _, rest := readUntil(t, a, all, "end"); first != "service.up kv.set" || rest != "end" {
		t.Errorf("it read %q, and resumed with %q", first, rest)
	}
}
