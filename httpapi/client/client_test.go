package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/unixsock"
)

// scripted returns a client of a server that answers each request with the next of these.
func scripted(t *testing.T, answers ...http.HandlerFunc) *Client {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if i := int(requests.Add(1)) - 1; i < len(answers) {
			answers[i](w, r)
		} else {
			t.Errorf("one request too many: %s %s", r.Method, r.URL)
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	t.Cleanup(server.Close)
	return TCP(server.URL, "", nil)
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestFollowResumesAfterTheLastWholeItem(t *testing.T) {
	c := scripted(t,
		answer(200, "retry: 1000\n:\n\nid: one\ndata: {\"type\":\"snapshot\"}\n\nid: two\ndata: {\"ty"),
		answer(429, `{"detail":"busy"}`),
		func(w http.ResponseWriter, r *http.Request) {
			if query := r.URL.RawQuery; query != "service=web&since=one" {
				t.Errorf("resumed with %q", query)
			}
			fmt.Fprint(w, "id: two\ndata: {\"type\":\"service.up\"}\n\n")
		})
	var seen []string
	enough := errors.New("enough")
	err := c.Follow(t.Context(), FeedFilter{Services: []string{"web"}}, func(line api.Line) error {
		if seen = append(seen, line.Cursor); line.Type == api.ServiceUp {
			return enough
		}
		return nil
	}, func(outage error) { seen = append(seen, fmt.Sprint("open=", outage == nil)) })
	if want := []string{"open=true", "one", "open=false", "open=true", "two"}; !errors.Is(err, enough) || !slices.Equal(seen, want) {
		t.Errorf("got %v and %v", seen, err)
	}
}

func TestFollowResumesFromTheCursorOfAKeepAlive(t *testing.T) {
	c := scripted(t, answer(200, "id: early\n\nid: later\n\n"), func(w http.ResponseWriter, r *http.Request) {
		answer(400, `{"detail":"since `+r.URL.Query().Get("since")+`"}`)(w, r)
	})
	if err := c.Follow(t.Context(), FeedFilter{Topics: []string{"rare"}}, nil, nil); err == nil || err.Error() != "since later" {
		t.Errorf("got %v", err)
	}
}

func TestHoldRegistersAgainUntilItIsToldNotTo(t *testing.T) {
	const instance = `{"id":"web","port":80}` + "\n"
	c := scripted(t, answer(200, instance), answer(503, `{"detail":"stopping"}`), answer(200, instance+`{"status":410,"detail":"deregistered"}`))
	err := c.Hold(t.Context(), "web", api.Registration{Port: 80}, nil)
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status != http.StatusGone {
		t.Errorf("got %v", err)
	}
}

func TestARefusedStreamIsNotRetried(t *testing.T) {
	err := scripted(t, answer(400, `{"detail":"bad port"}`)).Hold(t.Context(), "web", api.Registration{}, nil)
	if err == nil || err.Error() != "bad port" {
		t.Errorf("got %v", err)
	}
}

func TestAStreamEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Unix(filepath.Join(t.TempDir(), "none")).Follow(ctx, FeedFilter{}, nil, func(error) { cancel() })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherKindOfServerIsCalledThat(t *testing.T) {
	_, err := scripted(t, answer(404, "<html>")).Self(t.Context())
	if err == nil || !strings.Contains(err.Error(), "not a swimd agent") {
		t.Errorf("got %v", err)
	}
}

func TestANameStaysInItsPathSegment(t *testing.T) {
	for name, want := range map[string]string{"..": "%2E%2E", "a/b?c": "a%2Fb%3Fc"} {
		c := scripted(t, func(_ http.ResponseWriter, r *http.Request) {
			if r.RequestURI != "/v1/members/"+want {
				t.Errorf("%q was sent as %s", name, r.RequestURI)
			}
		})
		if err := c.Forget(t.Context(), name); err != nil {
			t.Error(err)
		}
	}
}

func TestAClientStaysWithTheFirstAgentThatAnswered(t *testing.T) {
	dir := t.TempDir()
	serve := func(name string) *http.Server {
		l, err := unixsock.Listen(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		server := &http.Server{Handler: answer(200, `{"name":"`+name+`"}`)}
		go server.Serve(l) //nolint:errcheck // the calls below would fail
		t.Cleanup(func() { server.Close() })
		return server
	}
	user, _ := serve("user"), serve("system")
	c := Unix(filepath.Join(dir, "none"), filepath.Join(dir, "user"), filepath.Join(dir, "system"))
	if self, err := c.Self(t.Context()); err != nil || self.Name != "user" {
		t.Fatalf("got %q and %v", self.Name, err)
	}
	user.Close()
	if self, err := c.Self(t.Context()); err == nil {
		t.Errorf("moved on to %q", self.Name)
	}
}
