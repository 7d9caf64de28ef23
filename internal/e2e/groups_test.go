//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/groups/grouptest"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/wait"
)

func TestBothSidesOfAPartitionConsumeAndNeitherSkips(t *testing.T) {
	t.Parallel()
	l := newLAN(t, 3)
	l.form()
	journal := grouptest.NewJournal(t)
	for _, a := range l.agents {
		work := func(ctx context.Context, _ api.Item) error { return wait.For(ctx, 20*time.Millisecond) }
		grouptest.Consume(t, a.Client, "g", client.ConsumeOptions{Topics: []string{"t"}, Concurrency: 4}, journal.Handler(a.Name, work))
	}
	for _, a := range l.agents {
		grouptest.Await(t, a.Client, "g", 3, 0)
	}
	alone, others := l.agents[0], l.agents[1:]
	left, right := &grouptest.Source{T: t, Keys: 30, Prefix: "left-"}, &grouptest.Source{T: t, Keys: 30, Prefix: "right-"}
	publish := func(leftOn, rightOn *testbed.Agent) {
		for range 5 {
			left.Round(leftOn.Client, "t")
			right.Round(rightOn.Client, "t")
		}
	}
	verify := func() {
		journal.Verify(left, grouptest.NoSkips)
		journal.Verify(right, grouptest.NoSkips)
	}

	// The network breaks with events in flight on every member.
	publish(alone, others[0])
	agenttest.Eventually(t, func() error {
		if acks := journal.Count(grouptest.Ack, ""); acks < 30 {
			return fmt.Errorf("%d events are acknowledged", acks)
		}
		return nil
	})
	l.apply(testbed.Partition(l.Hosts[:1], l.Hosts[1:]))
	publish(alone, others[0])
	verify()
	grouptest.Await(t, alone.Client, "g", 1, 0)
	grouptest.Await(t, others[1].Client, "g", 2, 0)

	// It heals with events in flight too, and each key then goes on from the other side.
	publish(alone, others[0])
	l.apply()
	for _, a := range l.agents {
		l.awaitAll(a, func(m api.MemberReport) bool { return m.Status == api.Alive })
	}
	publish(others[1], alone)
	verify()
	for _, a := range l.agents {
		grouptest.Await(t, a.Client, "g", 3, 0)
	}
	verify()
	t.Logf("%d starts for %d events", journal.Count(grouptest.Start, ""), 2*30*20)
}
