//go:build e2e && linux

package limits

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/groups/grouptest"
)

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func (p *pair) define(ctx context.Context, group string, topics ...string) error {
	_, err := p.Client.SetGroup(ctx, group, api.GroupSettings{Topics: topics, AckTimeout: new(api.Duration(time.Hour))})
	return err
}

// backlog publishes events on the topic t, each with its number from 1 at the start of its payload.
func (p *pair) backlog(count, size int, key func(i int) string) {
	p.t.Helper()
	batch := make([]api.Content, count)
	perBatch := min(api.MaxBatchEvents, api.MaxBatchBytes/(size+16))
	for first := 0; first < count; first += perBatch {
		batch = batch[:0]
		for i := first; i < min(first+perBatch, count); i++ {
			batch = append(batch, api.NewContent(key(i), fmt.Appendf(nil, "%-*d", size, i+1)))
		}
		_, err := p.Client.PublishBatch(p.t.Context(), "t", batch, client.PublishOptions{Retry: agenttest.Patience})
		p.must(err)
	}
}

func ownKey(i int) string { return fmt.Sprint("k", i) }

func (p *pair) awaitGroup(name, want string, holds func(api.Group) bool) (group api.Group) {
	p.t.Helper()
	agenttest.Eventually(p.t, func() (err error) {
		if group, err = p.Client.Group(p.t.Context(), name); err == nil && !holds(group) {
			return fmt.Errorf("the group is %+v; want %s", group, want)
		}
		return err
	})
	return group
}

func TestAGroupsSettingsAreTakenUpToTheLimitAndRefusedPastIt(t *testing.T) {
	p := newPair(t, 64*mib)
	tryLimit(t, "a group's name", 63, func(ctx context.Context, size int) error { return p.define(ctx, text(size), "t") })
	tryLimit(t, "topics", 1000, func(ctx context.Context, count int) error { return p.define(ctx, "g", numbered("t", count)...) })
	p.must(p.define(t.Context(), "longest", numbered(text(252), 1000)...))
	for _, size := range []int{256, 2550} {
		wantRefusal(t, "a long pattern", p.define(t.Context(), "g", text(size)), http.StatusBadRequest, "up to 255 bytes")
	}
	consume := func(group, query string) error {
		_, err := p.open("/v1/groups/" + group + "/events?" + query)
		return err
	}
	topics := func(count int) string { return "topic=" + strings.Join(numbered("", count), ",") }
	p.must(errors.Join(consume("under", topics(999)+"&window=16383"), consume("at", topics(1000)+"&window=16384")))
	wantRefusal(t, "a consumer's topics", consume("over", topics(1001)), http.StatusBadRequest, "1001 topics, and the limit is 1000")
	if err := consume("over", topics(10_000)); !strings.Contains(fmt.Sprint(err), "431") {
		t.Errorf("ten times a consumer's topics, which are too many for a header: %v", err)
	}
	for _, window := range []int{0, 16385, 163840} {
		wantRefusal(t, "a window", consume("g", fmt.Sprint("window=", window)), http.StatusBadRequest, "from 1 to 16384")
	}
	const least, most = 10 * time.Millisecond, 24 * time.Hour
	for _, timeout := range []time.Duration{least / 10, least - 1, least, most, most + 1, 10 * most} {
		_, err := p.Client.SetGroup(t.Context(), "g", api.GroupSettings{AckTimeout: new(api.Duration(timeout))})
		if timeout == least || timeout == most {
			p.must(err)
		} else {
			wantRefusal(t, fmt.Sprint("a timeout of ", timeout), err, http.StatusBadRequest, "from 10ms to 24h")
		}
	}
	p.stillWorks()
	grouptest.Await(t, p.peer.Client, "longest", 0, 0)
}

func TestThereAreAThousandGroupsAndAThousandConsumersOfOneAndNoMore(t *testing.T) {
	p, names := newPair(t, 128*mib), numbered("g", 10_000)
	inParallel(t, 1000, func(i int) error { return p.define(t.Context(), names[i], "t") })
	inParallel(t, 9000, func(i int) error {
		if err := p.define(t.Context(), names[1000+i], "t"); !strings.Contains(fmt.Sprint(err), "1000 groups, and the limit is 1000") {
			return fmt.Errorf("group %d: %w", 1001+i, err)
		}
		return nil
	})
	_, err := p.open("/v1/groups/more/events?topic=t")
	wantRefusal(t, "a consumer of a new group", err, http.StatusRequestEntityTooLarge, "the limit is 1000")
	p.must(p.Client.DeleteGroup(t.Context(), "g1"))
	p.must(p.define(t.Context(), "more", "t"))

	for range 1000 {
		_, err := p.open("/v1/groups/g0/events")
		p.must(err)
	}
	inParallel(t, 9000, func(i int) error {
		if _, err := p.open("/v1/groups/g0/events"); !strings.Contains(fmt.Sprint(err), "1000 consumers on this member, and the limit is 1000") {
			return fmt.Errorf("consumer %d: %w", 1001+i, err)
		}
		return nil
	})
	p.backlog(5000, 8, ownKey)
	p.awaitGroup("g0", "all in flight", func(g api.Group) bool { return g.InFlight == 5000 })
	p.stillWorks()
	grouptest.Await(t, p.peer.Client, "g0", 1000, 5000)
	grouptest.Await(t, p.peer.Client, "more", 0, 5000)
}

func TestAWindowFillsToItsLimitAndOneRequestSettlesIt(t *testing.T) {
	const window = 16384
	p := newPair(t, 96*mib)
	p.must(p.define(t.Context(), "g", "t"))
	p.backlog(window+1, 8, ownKey)
	next := p.consumer("g", window)
	receipts := make([]string, window)
	for i := range receipts {
		receipts[i] = next().Receipt
	}
	p.awaitGroup("g", "a full window", func(g api.Group) bool { return g.InFlight == window })
	ack := func(count int) error { return p.Client.Ack(t.Context(), "g", slices.Repeat(receipts, 10)[:count]...) }
	wantRefusal(t, "one receipt more", ack(window+1), http.StatusRequestEntityTooLarge, "16385 receipts, and the limit is 16384")
	wantRefusal(t, "ten times the receipts", ack(10*window), http.StatusRequestEntityTooLarge, "2097152") // the size of the body comes first
	grouptest.Await(t, p.Client, "g", 1, window+1)
	p.must(ack(window - 1))
	p.must(ack(window))
	if last := next(); grouptest.Number(last) != window+1 {
		t.Errorf("after the window comes %+v", last)
	}
	grouptest.Await(t, p.peer.Client, "g", 1, 1)
	p.stillWorks()
}

func TestConsumersThatNeverReadTakeBoundedMemoryAndLoseNothing(t *testing.T) {
	const backlog = 512 // 128 MiB
	p := newPair(t, 256*mib)
	p.must(p.define(t.Context(), "g", "t"))
	p.backlog(backlog, api.MaxPayload, ownKey)
	p.stall(200, "/v1/groups/g/events?window=16384")
	p.awaitGroup("g", "events in flight", func(g api.Group) bool { return g.InFlight > 0 })
	p.stillWorks()
	p.awaitGroup("g", "all still owed", func(g api.Group) bool { return g.Lag == backlog })
}

func TestAConsumerThatNeverAcknowledgesIsGivenNoMoreThanTheGroupHasRoomFor(t *testing.T) {
	for _, tc := range []struct {
		name                    string
		consumers, events, size int
		// The group holds about this many at its limit, give or take one read of the log.
		held, read int
	}{
		{"large events", 1, 512, api.MaxPayload, 256, 4},
		{"many keys", 8, 655_360, 8, 65536, 2 * api.MaxBatchEvents},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newPair(t, 256*mib)
			p.must(p.define(t.Context(), "g", "t"))
			p.backlog(tc.events, tc.size, ownKey)
			for range tc.consumers {
				items, err := p.open("/v1/groups/g/events?window=16384")
				p.must(err)
				go io.Copy(io.Discard, items) //nolint:errcheck // it ends with the test
			}
			atLimit := func(g api.Group) bool {
				return g.InFlight >= tc.held-tc.read && g.InFlight <= tc.held+tc.read && g.Lag == uint64(tc.events)
			}
			p.awaitGroup("g", "its limit in flight", atLimit)
			p.stillWorks()
			p.awaitGroup("g", "its limit still in flight", atLimit)
		})
	}
}

func TestAStuckKeyWithAHugeBacklogHoldsUpNoOtherAndThenGoesOnInOrder(t *testing.T) {
	const stuck, others = 320, 100 // 80 MiB behind one key
	p := newPair(t, 64*mib)
	p.must(p.define(t.Context(), "g", "t"))
	p.backlog(stuck, api.MaxPayload, func(int) string { return "stuck" })
	p.backlog(others, 8, ownKey)
	var freed atomic.Bool
	var handled atomic.Int64
	grouptest.Consume(t, p.Client, "g", client.ConsumeOptions{Concurrency: 8}, func(_ context.Context, item api.Item) error {
		if item.Key != "stuck" {
			return nil
		}
		if n := grouptest.Number(item); int64(n) != handled.Load()+1 {
			t.Errorf("event %d came after %d", n, handled.Load())
		}
		if !freed.Load() {
			return errors.New("not yet")
		}
		handled.Add(1)
		return nil
	})
	grouptest.Await(t, p.Client, "g", 1, stuck)
	freed.Store(true)
	for lag := uint64(stuck); lag > 0; { // each event waits for the disk, so only a standstill is a failure
		lag = p.awaitGroup("g", "progress", func(g api.Group) bool { return g.Lag < lag }).Lag
	}
	p.stillWorks()
}
