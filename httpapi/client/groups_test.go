package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// played is an agent whose every move is the test's. It shows what a real one does only by chance.
type played struct {
	t       *testing.T
	streams chan chan<- api.Item
	calls   chan playedCall
	started chan handling
	leave   context.CancelFunc
	ended   chan error
}

type playedCall struct {
	text   string
	status chan<- int
}

type handling struct {
	ctx    context.Context
	item   api.Item
	result chan<- error
}

// consumePlayed runs Consume against a played agent.
func consumePlayed(t *testing.T, ackTimeout time.Duration, opts ConsumeOptions) *played {
	p := &played{t: t, streams: make(chan chan<- api.Item, 9), calls: make(chan playedCall, 9), started: make(chan handling, 9), ended: make(chan error, 1)}
	mux := http.NewServeMux()
	var retired atomic.Bool
	mux.HandleFunc("GET /v1/groups/g/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(api.ConsumerHeader, "c1")
		items := make(chan api.Item)
		p.streams <- items
		for open := true; open; {
			w.(http.Flusher).Flush()
			var item api.Item
			select {
			case item, open = <-items:
				item.AckTimeout = api.Duration(ackTimeout)
				text, _ := json.Marshal(item)
				fmt.Fprintf(w, ":\n\ndata: %s\n\n", text)
			case <-t.Context().Done():
				return
			}
		}
	})
	mux.HandleFunc("/v1/groups/g/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete && retired.Load() {
			return
		}
		var body api.Receipts
		_ = json.NewDecoder(r.Body).Decode(&body) // a DELETE has none
		status := make(chan int, 1)
		p.calls <- playedCall{strings.Join(slices.Insert(body.Receipts, 0, strings.TrimPrefix(r.URL.Path, "/v1/groups/g/")), " "), status}
		select {
		case code := <-status:
			retired.CompareAndSwap(false, r.Method == http.MethodDelete && code == 204)
			w.WriteHeader(code)
		case <-t.Context().Done():
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	ctx, leave := context.WithCancel(t.Context())
	p.leave = leave
	go func() {
		p.ended <- TCP(server.URL, "", nil).Consume(ctx, "g", opts, func(ctx context.Context, item api.Item) error {
			result := make(chan error, 1)
			p.started <- handling{ctx, item, result}
			select {
			case err := <-result:
				return err
			case <-t.Context().Done():
				return nil
			}
		})
	}()
	return p
}

func next[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(30 * time.Second):
		t.Fatalf("no %T came", v)
	}
	return v
}

// event has the first letter of its receipt as its key.
func event(receipt string) api.Item {
	return api.Item{Type: api.Event, Topic: "t", Receipt: receipt, Content: api.Content{Key: receipt[:1]}}
}

func (p *played) starts(receipt string) handling {
	p.t.Helper()
	h := next(p.t, p.started)
	if h.item.Receipt != receipt {
		p.t.Fatalf("%s started, not %s", h.item.Receipt, receipt)
	}
	return h
}

// asks returns where the answer goes.
func (p *played) asks(text string) chan<- int {
	p.t.Helper()
	call := next(p.t, p.calls)
	if call.text != text {
		p.t.Fatalf("the request was %q, not %q", call.text, text)
	}
	return call.status
}

func (p *played) endsWith(want error) {
	p.t.Helper()
	if err := next(p.t, p.ended); !errors.Is(err, want) || len(p.calls)+len(p.started) > 0 {
		p.t.Errorf("it returned %v, not %v, after %d more requests and %d more starts", err, want, len(p.calls), len(p.started))
	}
}

func (h handling) isEndedBy(t *testing.T, want error) {
	t.Helper()
	if next(t, h.ctx.Done()); !errors.Is(context.Cause(h.ctx), want) {
		t.Errorf("%s was ended by %v, not %v", h.item.Receipt, context.Cause(h.ctx), want)
	}
}

func TestOneRequestSettlesAllThatFinishedDuringTheLast(t *testing.T) {
	p := consumePlayed(t, time.Hour, ConsumeOptions{Window: 9})
	stream := next(t, p.streams)
	for _, receipt := range []string{"a", "b", "c", "d", "e"} {
		stream <- event(receipt)
	}
	p.starts("a").result <- nil
	first := p.asks("ack a")
	p.starts("b").result <- nil
	p.starts("c").result <- errors.New("failed")
	p.starts("d").result <- nil
	p.starts("e")
	first <- 204
	for _, status := range []int{429, 503, 504, 409} {
		p.asks("ack b d") <- status
	}
	p.asks("nack c") <- 204
}

func TestAKeyWaitsForItsHandlerFromAnEarlierStream(t *testing.T) {
	p := consumePlayed(t, time.Hour, ConsumeOptions{Concurrency: 3})
	stream := next(t, p.streams)
	stream <- event("a1")
	old := p.starts("a1")
	close(stream)
	old.isEndedBy(t, ErrStreamLost)

	stream = next(t, p.streams)
	stream <- event("a2")
	stream <- event("b")
	p.starts("b").result <- nil
	p.asks("ack b") <- 204
	if len(p.started) > 0 {
		t.Fatal("a2 started beside a1")
	}
	old.result <- old.ctx.Err()
	p.starts("a2").result <- nil
	p.asks("ack a2") <- 204
}

func TestWhatALostStreamHeldIsNotStarted(t *testing.T) {
	p := consumePlayed(t, time.Hour, ConsumeOptions{Window: 2})
	stream := next(t, p.streams)
	stream <- event("a")
	stream <- event("b")
	running := p.starts("a")
	close(stream)
	next(t, p.streams) <- event("c")
	running.result <- nil
	p.asks("ack a") <- 409
	p.starts("c")
}

func TestAHandlerIsEndedByTheAckTimeout(t *testing.T) {
	p := consumePlayed(t, time.Second, ConsumeOptions{})
	next(t, p.streams) <- event("a")
	h := p.starts("a")
	h.isEndedBy(t, ErrAckTimeout)
	h.result <- h.ctx.Err()
	p.asks("nack a") <- 409
}

func TestAHandlerIsEndedByItsRedelivery(t *testing.T) {
	p := consumePlayed(t, time.Hour, ConsumeOptions{})
	stream := next(t, p.streams)
	stream <- event("a1")
	h := p.starts("a1")
	stream <- event("a2")
	h.isEndedBy(t, ErrAckTimeout)
}

func TestTheTimeoutOfAWaitingItemRunsFromTheOneBefore(t *testing.T) {
	p := consumePlayed(t, time.Hour, ConsumeOptions{Concurrency: 1, Window: 2})
	stream := next(t, p.streams)
	stream <- event("a")
	stream <- event("b")
	first, beforeItEnded := p.starts("a"), time.Now()
	first.result <- nil
	if deadline, _ := p.starts("b").ctx.Deadline(); deadline.Before(beforeItEnded.Add(time.Hour - longestMargin)) {
		t.Errorf("it has only until %v", deadline)
	}
}

func TestCancellingHandlesWhatIsHeldBeforeItReturns(t *testing.T) {
	p := consumePlayed(t, time.Hour, ConsumeOptions{Window: 2})
	stream := next(t, p.streams)
	stream <- event("a")
	running := p.starts("a")
	p.leave()
	p.asks("consumers/c1") <- 503
	stream <- event("b")
	p.asks("consumers/c1") <- 204
	if err := running.ctx.Err(); err != nil {
		t.Errorf("the handler was told %v", err)
	}
	running.result <- nil
	p.asks("ack a") <- 204
	p.starts("b").result <- nil
	last := p.asks("ack b")
	close(stream)
	last <- 204
	p.endsWith(context.Canceled)
}

func TestCancellingDoesNotWaitForAnAgentThatHasNotJoined(t *testing.T) {
	p := consumePlayed(t, time.Hour, ConsumeOptions{})
	next(t, p.streams)
	p.leave()
	p.asks("consumers/c1") <- 503
	p.endsWith(context.Canceled)
}

func TestAnAbortNacksNothingAndLetsOthersFinish(t *testing.T) {
	p := consumePlayed(t, time.Hour, ConsumeOptions{Concurrency: 2, Window: 3})
	stream := next(t, p.streams)
	stream <- event("a")
	a := p.starts("a")
	stream <- event("b")
	b := p.starts("b")
	stream <- event("c")
	broken := errors.New("broken")
	a.result <- Abort(broken)
	p.asks("consumers/c1") <- 204
	b.result <- nil
	p.asks("ack b") <- 204
	p.endsWith(broken)
}

func TestARefusedAckEndsConsume(t *testing.T) {
	p := consumePlayed(t, time.Hour, ConsumeOptions{})
	next(t, p.streams) <- event("a")
	p.starts("a").result <- nil
	p.asks("ack a") <- 403
	p.asks("consumers/c1") <- 403
	if problem, ok := errors.AsType[*api.Problem](next(t, p.ended)); !ok || problem.Status != 403 {
		t.Errorf("got %v", problem)
	}
}

func TestConsumeRefusesBadOptionsWithoutAsking(t *testing.T) {
	for _, opts := range []ConsumeOptions{{Concurrency: -1}, {Concurrency: 3, Window: 2}, {Concurrency: api.MaxWindow + 1}} {
		if err := scripted(t).Consume(t.Context(), "g", opts, nil); err == nil || !strings.Contains(err.Error(), "concurrency") {
			t.Errorf("%+v: %v", opts, err)
		}
	}
}
