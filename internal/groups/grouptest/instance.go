package grouptest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

// Consume runs a consumer until the test ends, or until stop, which waits for it to scale down.
func Consume(t testing.TB, agent *client.Client, group string, opts client.ConsumeOptions, handle client.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- agent.Consume(ctx, group, opts, handle) }()
	stop = sync.OnceFunc(func() {
		cancel()
		select {
		case err := <-ended:
			if !errors.Is(err, context.Canceled) {
				t.Errorf("a consumer of %s: %v", group, err)
			}
		case <-time.After(agenttest.Patience):
			t.Errorf("a consumer of %s does not stop", group)
		}
	})
	t.Cleanup(stop)
	return stop
}

// Handler records what work does, which may be nil. It takes an event's success
// for its acknowledgement, which comes a little later.
func (j *Journal) Handler(instance string, work client.Handler) client.Handler {
	return func(ctx context.Context, item api.Item) (err error) {
		if item.Type != api.Event {
			j.t.Errorf("%s got %+v", instance, item)
			return nil
		}
		j.Record(Start, instance, item)
		if work != nil {
			err = work(ctx, item)
		}
		if err == nil {
			j.Record(End, instance, item)
			j.Record(Ack, instance, item)
		}
		return err
	}
}

// Await waits until an agent shows a group with this many consumers, and this lag.
func Await(t testing.TB, agent *client.Client, name string, consumers int, lag uint64) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		group, err := agent.Group(t.Context(), name)
		if err == nil && (group.CountConsumers() != consumers || group.Lag != lag) {
			return fmt.Errorf("the group is %+v; want %d consumers and a lag of %d", group, consumers, lag)
		}
		return err
	})
}
