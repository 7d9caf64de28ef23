//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/groups/grouptest"
)

// consumeOnEach gives every agent an instance of the group g, named as the agent is.
func consumeOnEach(t *testing.T, agents []*agenttest.Agent) *grouptest.Journal {
	journal := grouptest.NewJournal(t)
	for _, a := range agents {
		grouptest.Consume(t, client.Unix(a.Socket()), "g", client.ConsumeOptions{Topics: []string{"t"}, Concurrency: 16}, journal.Handler(a.Name, nil))
	}
	for _, a := range agents {
		grouptest.Await(t, a.Client, "g", len(agents), 0)
	}
	return journal
}

func TestAGroupSkipsNothingThroughAHundredSIGKILLs(t *testing.T) {
	agents := agenttest.Cluster(t, "a", "b", "c")
	journal := consumeOnEach(t, agents)
	var publishing sync.WaitGroup
	stop, stopPublishing := context.WithCancel(t.Context())
	defer publishing.Wait()
	defer stopPublishing()
	var clients []*client.Client
	for _, a := range agents {
		clients = append(clients, client.Unix(a.Socket()))
	}
	// Each key's events come from all three agents, so its order depends on what passes between them.
	source := &grouptest.Source{T: t, Keys: 24}
	publishing.Go(func() {
		for stop.Err() == nil {
			source.Round(clients[rand.N(len(clients))], "t")
		}
	})
	for range 100 {
		// Some runs die in the thick of consuming, and the others while the last handover is under way.
		victim := agents[rand.N(len(agents))]
		if goal := journal.Count(grouptest.Ack, victim.Name) + 1 + rand.N(20); rand.N(3) == 0 {
			agenttest.Eventually(t, func() error {
				if journal.Count(grouptest.Ack, victim.Name) < goal && !t.Failed() {
					return fmt.Errorf("the instance on %s gets no events", victim.Name)
				}
				return nil
			})
		}
		victim.Kill()
		victim.Start()
	}
	stopPublishing()
	publishing.Wait()
	journal.Verify(source, grouptest.NoSkips)
	for _, a := range agents {
		grouptest.Await(t, a.Client, "g", len(agents), 0)
	}
	journal.Verify(source, grouptest.NoSkips)
	t.Logf("%d starts for %d events", journal.Count(grouptest.Start, ""), source.Keys*source.Published()["k0"])
}

func TestAGroupGoesOnWithoutAMemberWhoseDiskIsFull(t *testing.T) {
	healthy := agenttest.New(t, "healthy").Start()
	full := agenttest.New(t, "full").Joining(healthy)
	mountSmallDisk(t, full.DataDir, "2m")
	full.Start()
	journal, source := consumeOnEach(t, []*agenttest.Agent{healthy, full}), &grouptest.Source{T: t, Keys: 40}
	// Every round must be handled whole, whichever members can.
	flowUntil := func(holds func() error) {
		t.Helper()
		agenttest.Eventually(t, func() error {
			source.Round(healthy.Client, "t")
			journal.Verify(source, grouptest.NoSkips)
			return holds()
		})
	}
	takesPart := func() {
		t.Helper()
		before := journal.Count(grouptest.Ack, "full")
		flowUntil(func() error {
			if journal.Count(grouptest.Ack, "full") == before {
				return errors.New("the member with the small disk gets no events")
			}
			return nil
		})
	}
	takesPart()
	ballast := filepath.Join(full.DataDir, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	// The log's last page has some room left, so it takes a few rounds.
	flowUntil(func() error {
		group, err := healthy.Client.Group(t.Context(), "g")
		if group.Consumers["full"] > 0 {
			return fmt.Errorf("the group is %+v", group)
		}
		return err
	})
	grouptest.Await(t, healthy.Client, "g", 1, 0)

	if err := os.Remove(ballast); err != nil {
		t.Fatal(err)
	}
	grouptest.Await(t, healthy.Client, "g", 2, 0)
	takesPart()
	grouptest.Await(t, full.Client, "g", 2, 0)
}
