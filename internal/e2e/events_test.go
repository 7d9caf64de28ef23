//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

// follower reads one agent's events through all its restarts. Each publisher's payloads must count up from 1.
type follower struct {
	mu    sync.Mutex
	read  map[string]int64
	stamp map[string]uint64
}

func followEvents(t *testing.T, a *agenttest.Agent, running *sync.WaitGroup) *follower {
	f := &follower{read: map[string]int64{}, stamp: map[string]uint64{}}
	running.Go(func() {
		err := client.Unix(a.Socket()).Follow(t.Context(), client.FeedFilter{Topics: []string{"*"}, Since: api.Oldest}, func(line api.Line) error {
			f.mu.Lock()
			defer f.mu.Unlock()
			if f.read[line.Topic]++; string(line.Bytes()) != fmt.Sprint(f.read[line.Topic]) || line.Lamport <= f.stamp[line.Origin] {
				return fmt.Errorf("in place of event %d of %q, stamped after %d, came %q: %+v", f.read[line.Topic], line.Topic, f.stamp[line.Origin], line.Bytes(), line)
			}
			f.stamp[line.Origin] = line.Lamport
			return nil
		}, nil)
		if t.Context().Err() == nil {
			t.Errorf("following %s: %v", a.Name, err)
		}
	})
	return f
}

func (f *follower) count(topic string) int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.read[topic]
}

// publishUntil publishes numbered events in batches of any size, each until it is acknowledged.
func publishUntil(stop context.Context, t *testing.T, socket, topic string, acked *atomic.Int64) {
	agent := client.Unix(socket)
	for stop.Err() == nil {
		batch := make([]api.Content, 1+rand.N(4))
		for i := range batch {
			batch[i] = api.NewContent("", fmt.Append(nil, acked.Load()+int64(i)+1))
		}
		if _, err := agent.PublishBatch(t.Context(), topic, batch, client.PublishOptions{Retry: agenttest.Patience}); err != nil {
			t.Errorf("publishing %s: %v", topic, err)
			return
		}
		acked.Add(int64(len(batch)))
	}
}

func TestHundredSIGKILLsUnderLoadLoseAndRepeatNothing(t *testing.T) {
	agents := agenttest.Cluster(t, "a", "b", "c")
	var following, publishing sync.WaitGroup
	t.Cleanup(following.Wait)
	stop, stopPublishing := context.WithCancel(t.Context())
	defer publishing.Wait()
	defer stopPublishing()
	acked := make([]atomic.Int64, len(agents))
	var followers []*follower
	for i, a := range agents {
		followers = append(followers, followEvents(t, a, &following))
		publishing.Go(func() { publishUntil(stop, t, a.Socket(), a.Name, &acked[i]) })
	}
	for range 100 {
		i := rand.N(len(agents))
		// Each run dies in the thick of publishing.
		goal := acked[i].Load() + 1 + rand.N[int64](100)
		agenttest.Eventually(t, func() error {
			if acked[i].Load() < goal && !t.Failed() {
				return errors.New("publishing has stalled")
			}
			return nil
		})
		agents[i].Kill()
		agents[i].Start()
	}
	stopPublishing()
	publishing.Wait()
	for i, origin := range agents {
		t.Logf("%s acknowledged %d events", origin.Name, acked[i].Load())
		for j, f := range followers {
			agenttest.Eventually(t, func() error {
				if read := f.count(origin.Name); read != acked[i].Load() {
					return fmt.Errorf("%s delivered %d of the %d events of %s", agents[j].Name, read, acked[i].Load(), origin.Name)
				}
				return nil
			})
		}
	}
}

func TestFullDiskRefusesPublishesUntilThereIsRoom(t *testing.T) {
	healthy := agenttest.New(t, "healthy").Start()
	full := agenttest.New(t, "full").Joining(healthy)
	mountSmallDisk(t, full.DataDir, "2m")
	full.Start().WaitMember("healthy", "alive")
	healthy.WaitMember("full", "alive")
	var following sync.WaitGroup
	t.Cleanup(following.Wait)
	followers := []*follower{followEvents(t, healthy, &following), followEvents(t, full, &following)}
	membership, ballast := full.Record(), filepath.Join(full.DataDir, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	acked := map[*agenttest.Agent]int64{}
	publish := func(a *agenttest.Agent) error {
		_, err := a.Client.Publish(t.Context(), a.Name, fmt.Append(nil, acked[a]+1), client.PublishOptions{})
		if err == nil {
			acked[a]++
		}
		return err
	}
	var refusal error
	for try := 0; try < 1000 && refusal == nil; try++ {
		refusal = publish(full)
	}
	if refusal == nil || !strings.Contains(refusal.Error(), "no space left") || !strings.Contains(fmt.Sprint(full.Self().Problems), "publishing is refused") {
		t.Fatalf("the refusal is %v, and the problems are %q", refusal, full.Self().Problems)
	}
	script(t, ".", `curl -sf --unix-socket "$SOCKET" localhost/metrics | grep -x 'swimd_disk_ok 0'`, "SOCKET="+full.Socket())
	healthy.Register("web", api.Registration{Port: 80})
	membership.Wait(api.ServiceUp)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if _, _, err := full.Resolver().LookupSRV(ctx, "web", "tcp", "swim.internal."); err != nil {
		t.Error(err)
	}
	if err := errors.Join(publish(healthy), os.Remove(ballast), publish(full)); err != nil {
		t.Fatal(err)
	}
	for _, f := range followers {
		agenttest.Eventually(t, func() error {
			if f.count("full") != acked[full] || f.count("healthy") != 1 {
				return fmt.Errorf("it has %d of %d events, and %d of 1", f.count("full"), acked[full], f.count("healthy"))
			}
			return nil
		})
	}
	membership.Never(api.MemberFailed)
}
