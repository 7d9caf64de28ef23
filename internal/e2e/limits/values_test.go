//go:build e2e && linux

package limits

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/kv/kvtest"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/internal/wait"
)

const (
	largestValue = 256 << 10
	allValues    = 64 * mib
	leastCharge  = 256
	// fullKeys is how many of the largest values fill the store.
	fullKeys = allValues / largestValue
)

func put(ctx context.Context, a *agenttest.Agent, key, value string) error {
	_, err := a.Client.PutValue(ctx, key, []byte(value), client.Condition{})
	return err
}

// inParallel calls do with each number below count, so that the calls share writes to the disk. It stops the test at an error.
func inParallel(t *testing.T, count int, do func(i int) error) {
	t.Helper()
	var workers sync.WaitGroup
	errs := make([]error, 8)
	for w := range errs {
		workers.Go(func() {
			for i := w; i < count && errs[w] == nil; i += len(errs) {
				errs[w] = do(i)
			}
		})
	}
	if workers.Wait(); errors.Join(errs...) != nil {
		t.Fatal(errors.Join(errs...))
	}
}

// fill writes keys with a prefix and a number, and waits for a disk that is behind.
func fill(t *testing.T, a *agenttest.Agent, prefix string, count int, value string) {
	t.Helper()
	inParallel(t, count, func(i int) error {
		return insist(t, func(ctx context.Context) error { return put(ctx, a, fmt.Sprint(prefix, i), value) })
	})
}

// insist repeats a request for as long as the agent asks it to wait.
func insist(t *testing.T, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(t.Context(), agenttest.Patience)
	defer cancel()
	for {
		err := try(ctx)
		if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status != http.StatusTooManyRequests || wait.For(ctx, 50*time.Millisecond) != nil {
			return err
		}
	}
}

func wantRefusal(t *testing.T, what string, err error, status int, says string) {
	t.Helper()
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status != status || !strings.Contains(problem.Detail, says) {
		t.Errorf("%s: %v; want status %d, and %q", what, err, status, says)
	}
}

func awaitValues(t *testing.T, a *agenttest.Agent, want api.ValueCounts) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		if got := a.Self().Values; got != want {
			return fmt.Errorf("%s holds %+v, not %+v", a.Name, got, want)
		}
		return nil
	})
}

func TestKeysAndValuesAreTakenUpToTheLimitAndRefusedPastIt(t *testing.T) {
	p := newPair(t, 48*mib, "--max-datagram", "512")
	tryLimit(t, "a key", 255, func(ctx context.Context, size int) error { return put(ctx, p.Agent, text(size), "") })
	tryLimit(t, "a value", largestValue, func(ctx context.Context, size int) error { return put(ctx, p.Agent, text(255), text(size)) })
	want := api.ValueCounts{Keys: 2, Bytes: leastCharge + largestValue}
	awaitValues(t, p.peer, want)
	p.stillWorks()
	awaitValues(t, p.peer, want)
}

func TestAFullStoreRefusesOnlyWhatWouldAddToIt(t *testing.T) {
	p, largest := newPair(t, 320*mib), text(largestValue)
	try := func(key, value string) error { return put(t.Context(), p.Agent, key, value) }
	fill(t, p.Agent, "large", fullKeys-1, largest)
	fill(t, p.Agent, "empty", largestValue/leastCharge-1, "")
	p.must(try("last", text(leastCharge)))
	const says = "the limit is 67108864"
	wantRefusal(t, "one byte more", try("last", text(leastCharge+1)), http.StatusRequestEntityTooLarge, says)
	wantRefusal(t, "one key more", try("more", ""), http.StatusRequestEntityTooLarge, says)
	inParallel(t, 9*fullKeys, func(i int) error {
		if err := try(fmt.Sprint("more", i), largest); !strings.Contains(fmt.Sprint(err), says) {
			return fmt.Errorf("on the way to ten times the limit: %w", err)
		}
		return nil
	})
	p.must(try("large0", largest))
	p.must(p.Client.DeleteValue(t.Context(), "last", client.Condition{}))
	p.must(try("more", ""))
	awaitValues(t, p.peer, api.ValueCounts{Keys: fullKeys - 1 + largestValue/leastCharge, Bytes: allValues})
	p.stillWorks()
}

// saveTinyValues puts values in the data folder of an agent that has not started. As many requests would take a minute.
func saveTinyValues(t *testing.T, a *agenttest.Agent, count int) {
	values := kvtest.New(t, a.Name).MarkReady()
	for i := range count {
		values.Set(fmt.Sprint("config:service-", i), "tiny")
	}
	disk, err := store.Open(a.DataDir)
	if err == nil {
		defer disk.Close()
		err = disk.Write(values.Changes()...)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheMostKeysReachANewMemberAndItsSubscriberInBoundedMemory(t *testing.T) {
	const mostKeys = allValues / leastCharge
	full := agenttest.New(t, "peer")
	saveTinyValues(t, full, mostKeys-1)
	fill(t, full.Start(), "last", 1, "")
	p := watch(t, agenttest.New(t, "subject").Joining(full).Start(), full, 900*mib)
	awaitValues(t, p.Agent, api.ValueCounts{Keys: mostKeys, Bytes: allValues})
	wantRefusal(t, "one key more", put(t.Context(), p.Agent, "more", ""), http.StatusRequestEntityTooLarge, "the limit is 67108864")
	p.stall(20, "/v1/events?prefix=config&prefix=other-#")
	feed, err := p.open("/v1/events?kind=kv")
	p.must(err)
	var snapshot struct{ Values []struct{ Key string } }
	if p.must(json.NewDecoder(feed).Decode(&snapshot)); len(snapshot.Values) != mostKeys || snapshot.Values[mostKeys-1].Key != "last0" {
		t.Errorf("the snapshot has %d values", len(snapshot.Values))
	}
	p.stillWorks()
}

func TestTwoSidesThatEachFilledUpMerge(t *testing.T) {
	// The logs are too short for it, so all must come by a sync.
	a, b := agenttest.New(t, "subject", "--event-retention-size", "4MiB").Start(), agenttest.New(t, "peer", "--event-retention-size", "4MiB")
	b.KeyFile = a.KeyFile
	for _, side := range []*agenttest.Agent{a, b.Start()} {
		fill(t, side, side.Name, fullKeys-1, text(largestValue))
		fill(t, side, "both", 1, text(largestValue))
	}
	_, err := b.Client.Join(t.Context(), a.Addr)
	p := watch(t, a, b, 512*mib)
	p.must(err)
	for _, side := range []*agenttest.Agent{a, b} {
		awaitValues(t, side, api.ValueCounts{Keys: 2*fullKeys - 1, Bytes: 2 * allValues, Conflicts: 1})
	}
	wantRefusal(t, "a new key", put(t.Context(), a, "more", ""), http.StatusRequestEntityTooLarge, "delete some")
	p.must(put(t.Context(), a, "both0", text(largestValue)))
	p.must(a.Client.DeleteValue(t.Context(), "peer0", client.Condition{}))
	awaitValues(t, b, api.ValueCounts{Keys: 2*fullKeys - 2, Bytes: 2*allValues - 2*largestValue})
	p.stillWorks()
}

func TestReadersOfAFullStoreThatNeverReadTakeBoundedMemory(t *testing.T) {
	p := newPair(t, 384*mib)
	fill(t, p.Agent, "k", fullKeys-1, text(largestValue))
	fill(t, p.Agent, "a", 1, strings.Repeat("\x00", largestValue)) // it comes first, and is six times as long in JSON
	for _, path := range []string{"/v1/kv", "/v1/kv/a0", "/v1/kv/a0?conflicts=true", "/v1/events?kind=kv", "/v1/events?prefix=k&prefix=other-#"} {
		p.stall(100, path)
	}
	fill(t, p.Agent, "k", 80, text(largestValue)) // more than the feed keeps
	list, err := p.Client.Values(t.Context(), "k1")
	if p.must(err); len(list) != 111 {
		t.Errorf("a caller that reads gets %d values, not 111", len(list))
	}
	feed, err := p.open("/v1/events?prefix=k1")
	p.must(err)
	var snapshot api.Item
	if p.must(json.NewDecoder(feed).Decode(&snapshot)); !reflect.DeepEqual(snapshot.Values, list) {
		t.Errorf("a subscriber that reads gets %d values, and not those of the list", len(snapshot.Values))
	}
	p.stillWorks()
}
