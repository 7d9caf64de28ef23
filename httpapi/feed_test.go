package httpapi

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/swim"
)

const acceptNDJSON = "Accept: " + api.NDJSON

// frame reads Server-Sent Events as a browser does, up to the next message, which must be of this type.
func (l lines) frame(want api.ItemType) (line api.Line) {
	l.t.Helper()
	for text := l.next(); text != "" || line.Type == ""; text = l.next() {
		switch field, value, _ := strings.Cut(text, ": "); field {
		case "id":
			line.Cursor = value
		case "data":
			line.Item = decode[api.Item](l.t, value)
		case "event":
			l.t.Errorf("a frame is named %q, so onmessage would miss it", value)
		}
	}
	if line.Type != want || line.Cursor == "" {
		l.t.Fatalf("got %+v, want a %s with a cursor", line, want)
	}
	return line
}

func TestTheFeedIsASnapshotAndThenStampedChanges(t *testing.T) {
	r := populated(t)
	stream := r.open("GET /v1/events")
	if snapshot := stream.frame(api.Snapshot); len(snapshot.Members) != 3 || len(snapshot.Instances) != 2 {
		t.Errorf("got %+v", snapshot)
	}
	r.cluster.SetStatus("a", swim.Failed)
	for _, want := range []api.ItemType{api.MemberFailed, api.ServiceDown, api.ServiceDown} {
		if got := stream.frame(want); got.Lamport != r.cluster.Lamport || got.Origin != "accuser" || got.Time.IsZero() {
			t.Errorf("got %+v", got)
		}
	}
}

func TestTheFeedResumesAfterACursor(t *testing.T) {
	r := populated(t)
	stream := r.open("GET /v1/events?kind=member")
	start := stream.frame(api.Snapshot).Cursor
	r.cluster.Join("c", "10.0.0.4")
	joined := stream.frame(api.MemberJoined).Cursor
	r.cluster.SetStatus("c", swim.Left)

	since := "GET /v1/events?kind=member&since=" + url.QueryEscape(start)
	r.open(since).frame(api.MemberJoined)
	r.open(since, "Last-Event-ID: "+joined).frame(api.MemberLeft)
	r.open("GET /v1/events?since=from-another-agent").frame(api.Snapshot)
	if line := decode[api.Line](t, r.open(since, acceptNDJSON).next()); line.Cursor != joined || line.Member.Name != "c" {
		t.Errorf("NDJSON gave %+v", line)
	}
}

func TestAFilteredFeedCarriesOnlyItsService(t *testing.T) {
	r := populated(t)
	stream := r.open("GET /v1/events?kind=service&service=DB")
	if snapshot := stream.frame(api.Snapshot); snapshot.Members != nil || len(snapshot.Instances) != 1 {
		t.Errorf("got %+v", snapshot)
	}
	r.cluster.Join("b", "10.0.0.3")
	r.cluster.Register("b", catalog.Spec{ID: "db", Port: 1})
	if got := stream.frame(api.ServiceUp); got.Instance.Service != "db" {
		t.Errorf("got %+v", got.Instance)
	}
}

func TestAStreamOpensBeforeTheFirstSyncAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.Unsynced())
		events, ndjson := r.open("GET /v1/events"), r.open("GET /v1/events", acceptNDJSON)
		time.AfterFunc(time.Hour, func() {
			r.cluster.Join("a", "10.0.0.2")
			r.cluster.MarkSynced()
		})
		line := make(chan string)
		go func() {
			text, _ := ndjson.ReadString('\n')
			line <- text
		}()
		for _, snapshot := range []api.Line{events.frame(api.Snapshot), decode[api.Line](t, <-line)} {
			if len(snapshot.Members) != 2 {
				t.Errorf("got %+v", snapshot)
			}
		}
	})
}

func TestAQuietStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stream := newRig(t, catalogtest.New()).open("GET /v1/events")
		stream.frame(api.Snapshot)
		for range 10 {
			start := time.Now()
			if line := stream.next() + stream.next(); line != ":" || time.Since(start) > api.KeepAlive {
				t.Fatalf("got %q after %v", line, time.Since(start))
			}
		}
	})
}

func TestASubscriberThatStopsReadingDelaysNobodyAndIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.New())
		r.open("GET /v1/events")
		reading, start := r.open("GET /v1/events"), time.Now()
		reading.frame(api.Snapshot)
		for i := range 100 {
			r.cluster.Join(fmt.Sprint("m", i), "10.0.0.2")
			reading.frame(api.MemberJoined)
		}
		if waited := time.Since(start); waited > 0 {
			t.Errorf("the reader waited %v", waited)
		}
		reading.Close()
		time.Sleep(writeTimeout + time.Second)
		r.conns.mu.Lock()
		defer r.conns.mu.Unlock()
		if open := len(r.conns.tcp.open); open != 0 {
			t.Errorf("%d connections are open", open)
		}
	})
}

func TestHeadOnTheFeedEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.New())
		r.expect("HEAD /v1/events", 200)
		r.expect("GET /healthz", 200) // on the same connection
	})
}
