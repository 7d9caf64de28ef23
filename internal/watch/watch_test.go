package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
)

// rig is a feed whose state is one member's tag, and a handler that takes a second.
type rig struct {
	changes chan api.Line
	start   time.Time

	mu      sync.Mutex
	failing bool
	runs    []string // when each began, and how many lines it got
	input   string   // the last one's
}

func startRig(t *testing.T, list bool) *rig {
	r := &rig{changes: make(chan api.Line), start: time.Now()}
	w := Watch{Agent: r, List: list, Debounce: 200 * time.Millisecond, Handler: r.handle, Warn: func(string, ...any) {}}
	ended := make(chan error)
	go func() { ended <- w.Run(t.Context(), nil) }()
	t.Cleanup(func() {
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	return r
}

func (r *rig) Follow(ctx context.Context, _ client.FeedFilter, handle func(api.Line) error, _ client.Notify) error {
	snapshot := api.Line{Item: api.Item{Type: api.Snapshot, Time: time.Now(), Members: []*api.Member{tagged("first")}}}
	err := handle(snapshot)
	for err == nil {
		select {
		case line := <-r.changes:
			err = handle(line)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

func (r *rig) handle(_ context.Context, input []byte) error {
	defer time.Sleep(time.Second)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.input = string(input)
	r.runs = append(r.runs, fmt.Sprint(time.Since(r.start), " ", strings.Count(r.input, "\n")))
	if r.failing {
		return errors.New("no")
	}
	return nil
}

// changeAt waits until a time, and changes the state.
func (r *rig) changeAt(ms time.Duration, tag string, failing bool) {
	time.Sleep(ms*time.Millisecond - time.Since(r.start))
	r.mu.Lock()
	r.failing = failing
	r.mu.Unlock()
	r.changes <- api.Line{Item: api.Item{Type: api.MemberUpdated, Member: tagged(tag)}}
}

func tagged(tag string) *api.Member {
	return &api.Member{Name: "a", Tags: map[string]string{"tag": tag}}
}

func (r *rig) want(t *testing.T, runs ...string) {
	t.Helper()
	time.Sleep(time.Hour)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.runs, runs) {
		t.Errorf("the runs were %q, want %q", r.runs, runs)
	}
}

func TestABurstIsOneRunAndRunsNeverOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t, false)
		for _, ms := range []time.Duration{50, 150, 250, 900, 5000} {
			r.changeAt(ms, "", true) // a failure repeats nothing
		}
		r.want(t, "200ms 3", "1.4s 2", "5.2s 1")
	})
}

func TestAListIsSkippedIfUnchangedAndRepeatedIfItFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t, true)
		r.changeAt(2000, "first", false)
		r.changeAt(3000, "second", true)
		r.changeAt(6500, "third", false)
		r.want(t, "200ms 1", "3.2s 1", "5.2s 1", "6.7s 1")
		if !strings.HasPrefix(r.input, `{"members":[{"name":"a"`) || !strings.Contains(r.input, `"tag":"third"`) {
			t.Error(r.input)
		}
	})
}

func TestASlowHandlerGetsThePresentListAfterAnyNumberOfChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t, true)
		for i := range 3 * backlog {
			r.changeAt(300, fmt.Sprint(i), false)
		}
		r.changeAt(400, "last", false)
		if waited := time.Since(r.start); waited != 400*time.Millisecond {
			t.Errorf("the feed waited for the handler until %v", waited)
		}
		if r.want(t, "200ms 1", "1.4s 1"); !strings.Contains(r.input, `"tag":"last"`) {
			t.Error(r.input)
		}
	})
}

func TestARunThatTakesTooLongIsEnded(t *testing.T) {
	err := Command([]string{"sh", "-c", "sleep 60 & wait"}, 10*time.Millisecond, io.Discard, io.Discard)(t.Context(), nil)
	if err == nil || !strings.Contains(err.Error(), "longer than 10ms") {
		t.Error(err)
	}
}
