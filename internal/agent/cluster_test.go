package agent_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

var (
	web = api.Registration{Name: "web", Port: 8080}
	// flaps are what the others must not see of a member that stays.
	flaps = []api.ItemType{api.MemberSuspect, api.MemberFailed, api.MemberLeft, api.MemberJoined, api.ServiceDown}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// waitSRV waits until Go's resolver gets these targets for web from an agent.
func waitSRV(t *testing.T, a *agenttest.Agent, want string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		_, records, err := a.Resolver().LookupSRV(t.Context(), "web", "tcp", "swim.internal.")
		if dnsErr, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !dnsErr.IsNotFound) {
			return err
		}
		var got []string
		for _, r := range records {
			got = append(got, fmt.Sprintf("%s:%d", r.Target, r.Port))
		}
		if strings.Join(got, " ") != want {
			return fmt.Errorf("%s answers %q, not %q", a.Name, got, want)
		}
		return nil
	})
}

// catchUp returns once a recording has all that an agent did before the call.
func catchUp(a *agenttest.Agent, feed *agenttest.Recording) {
	a.Register("marker", api.Registration{Port: 1})
	a.Register("marker", api.Registration{Port: 2})
	feed.WaitFor("the marker", func(item api.Item) bool { return item.Instance != nil && item.Instance.Port == 2 })
}

func TestAKilledMemberLeavesDNSAndComesBack(t *testing.T) {
	t.Parallel()
	cluster := agenttest.Cluster(t, "a", "b", "c")
	survivors, victim := cluster[:2], cluster[2]
	feed := survivors[0].Record()
	victim.Register("web", web)
	for _, a := range survivors {
		waitSRV(t, a, "c.node.swim.internal.:8080")
	}

	victim.Kill()
	if up, failed := feed.Wait(api.ServiceUp), feed.Wait(api.MemberFailed); failed.Member.Name != "c" || failed.Lamport <= up.Lamport {
		t.Errorf("after a registration at %d, %s failed at %d", up.Lamport, failed.Member.Name, failed.Lamport)
	}
	for _, a := range survivors {
		waitSRV(t, a, "")
		a.WaitOutput(`msg="member failed" name=c`)
	}

	victim.Start()
	for _, a := range cluster {
		a.WaitMember("c", "alive")
		waitSRV(t, a, "c.node.swim.internal.:8080")
	}
}

func TestInterruptAndTheAPILeaveAtOnce(t *testing.T) {
	t.Parallel()
	cluster := agenttest.Cluster(t, "a", "b", "c")
	feed := cluster[0].Record()
	cluster[1].Stop(syscall.SIGINT)
	check(t, cluster[2].Client.Leave(t.Context()))
	if status := cluster[2].Wait(); status != 0 {
		t.Errorf("exit status %d", status)
	}
	cluster[0].WaitMember("b", "left")
	cluster[0].WaitMember("c", "left")
	feed.Never(api.MemberFailed)
	if _, err := os.Stat(cluster[1].Socket()); err == nil {
		t.Error("the socket was left behind")
	}
}

func TestARestartIsNoFlap(t *testing.T) {
	t.Parallel()
	const patient = "timing.restart_grace = '1m'\n"
	a := agenttest.New(t, "a").Configure(patient).Start()
	b := agenttest.New(t, "b").Joining(a).Configure(patient + "[[service]]\nname = 'web'\nport = 1\ncheck.command = ['true']").Start()
	a.Register("db", api.Registration{Port: 5432})
	b.Register("plain", web)
	b.Register("leased", api.Registration{Name: "web", Port: 3, Check: &api.Check{TTL: api.Duration(time.Hour)}})
	check(t, b.Client.Heartbeat(t.Context(), "leased", ""))
	holding, release := context.WithCancel(t.Context())
	defer release()
	connected, holder := make(chan struct{}, 10), b.Client
	go holder.Hold(holding, "held", web, func(outage error) { //nolint:errcheck // it ends with the context
		if outage == nil {
			connected <- struct{}{}
		}
	})
	a.WaitHealthy("web", 4)
	b.WaitHealthy("db", 1)
	<-connected
	feed := a.Record()

	b.Stop(syscall.SIGTERM)
	a.WaitHealthy("web", 4)
	b.Start()
	if _, records, err := b.Resolver().LookupSRV(t.Context(), "db", "tcp", "swim.internal."); len(records) != 1 {
		t.Errorf("the saved catalog is not served at once: %v", err)
	}
	<-connected
	catchUp(b, feed)
	feed.Never(flaps...)

	release()
	a.WaitHealthy("web", 3)
}

func TestAMemberThatDoesNotReturnFromARestartHasLeft(t *testing.T) {
	t.Parallel()
	const hasty = "timing.restart_grace = '100ms'"
	a := agenttest.New(t, "a").Configure(hasty).Start()
	b := agenttest.New(t, "b").Joining(a).Configure(hasty).Start()
	b.Register("web", web)
	a.WaitHealthy("web", 1)
	b.Stop(syscall.SIGTERM)
	a.WaitMember("b", "left")
	a.WaitHealthy("web", 0)
}

func TestRegistrationsTagsAndDrainOutliveACrash(t *testing.T) {
	t.Parallel()
	cluster := agenttest.Cluster(t, "a", "b")
	a, b := cluster[0], cluster[1]
	b.Register("web", web)
	_, err := b.Client.PatchTags(t.Context(), map[string]*string{"zone": new("x")})
	check(t, err)
	drained, err := b.Client.Drain(t.Context(), "new disk")
	if err != nil || fmt.Sprint(drained.LastInstanceOf) != "[web]" {
		t.Errorf("got %+v, %v", drained, err)
	}
	b.Kill()
	a.WaitMember("b", "failed")
	b.Start()
	a.WaitMember("b", "alive")
	if seen, err := a.Client.Member(t.Context(), "b"); err != nil || seen.DrainReason != "new disk" || seen.Tags["zone"] != "x" {
		t.Errorf("got %+v, %v", seen, err)
	}
	waitSRV(t, a, "")
	check(t, b.Client.Undrain(t.Context()))
	waitSRV(t, a, "b.node.swim.internal.:8080")
}

// clone copies an agent's data folder, as an image of its disk would.
func clone(t *testing.T, original *agenttest.Agent, name string) *agenttest.Agent {
	t.Helper()
	copied := agenttest.New(t, name)
	check(t, os.MkdirAll(copied.DataDir, 0o700))
	for _, file := range []string{"format", "token", "state.db"} {
		data, err := os.ReadFile(filepath.Join(original.DataDir, file))
		check(t, err)
		check(t, os.WriteFile(filepath.Join(copied.DataDir, file), data, 0o600))
	}
	return copied
}

func TestTheIncumbentKeepsItsName(t *testing.T) {
	t.Parallel()
	for name, newcomer := range map[string]func(*testing.T, *agenttest.Agent) *agenttest.Agent{
		"against a namesake": func(t *testing.T, _ *agenttest.Agent) *agenttest.Agent { return agenttest.New(t, "B") },
		"against a clone": func(t *testing.T, b *agenttest.Agent) *agenttest.Agent {
			b.Stop(syscall.SIGTERM)
			defer b.Start()
			return clone(t, b, "b")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := agenttest.Cluster(t, "a", "b")
			a, b := cluster[0], cluster[1]
			second := newcomer(t, b)
			b.Register("web", web)
			a.WaitHealthy("web", 1)
			feed := a.Record()

			status := second.Joining(a).Launch().Wait()
			if status != 78 || !strings.Contains(second.Output(), "held by a live agent at "+b.Addr) {
				t.Errorf("the newcomer exited with %d", status)
			}
			catchUp(b, feed)
			feed.Never(flaps...)
			if seen, err := a.Client.Member(t.Context(), "b"); err != nil || seen.Addr.String() != b.Addr {
				t.Errorf("b is at %v, %v", seen.Addr, err)
			}
		})
	}
}

func TestACloneUnderAnotherNameIsAnotherMember(t *testing.T) {
	t.Parallel()
	cluster := agenttest.Cluster(t, "a", "b")
	a, b := cluster[0], cluster[1]
	b.Stop(syscall.SIGTERM)
	c := clone(t, b, "c").Joining(a)
	b.Start()
	c.Start()
	for _, name := range []string{"a", "b", "c"} {
		c.WaitMember(name, "alive")
		b.WaitMember(name, "alive")
	}
}

func TestAWholeClusterRestartsWithItsSeedGone(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			cluster := agenttest.Cluster(t, "seed", "b", "c")
			for _, a := range cluster {
				a.Stop(signal)
			}
			b, c := cluster[1].Start(), cluster[2].Start()
			b.Register("on-b", web)
			c.Register("on-c", web)
			b.WaitHealthy("web", 2)
			c.WaitHealthy("web", 2)
		})
	}
}

func TestACheckDecidesTheAnswersAndItsOutputStaysLocal(t *testing.T) {
	t.Parallel()
	var sick atomic.Bool
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			http.Error(w, "no database", http.StatusServiceUnavailable)
		}
	}))
	defer backend.Close()
	port := backend.Listener.Addr().(*net.TCPAddr).Port
	cluster := agenttest.Cluster(t, "a", "b")
	a, b := cluster[0], cluster[1]
	b.Register("web", api.Registration{Port: port, Check: &api.Check{HTTP: "/health", Interval: api.Duration(20 * time.Millisecond)}})
	waitSRV(t, a, fmt.Sprint("b.node.swim.internal.:", port))

	sick.Store(true)
	waitSRV(t, a, "")
	local, err := b.Client.LocalInstances(t.Context())
	check(t, err)
	remote, err := a.Client.Instances(t.Context(), "web", client.InstanceFilter{All: true})
	check(t, err)
	if !strings.Contains(local[0].Output, "no database") || len(remote) != 1 || strings.Contains(fmt.Sprint(remote), "no database") {
		t.Errorf("local %+v, remote %+v", local, remote)
	}

	sick.Store(false)
	waitSRV(t, a, fmt.Sprint("b.node.swim.internal.:", port))
}
