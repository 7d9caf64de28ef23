package client

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// onSocket returns a client of a server on a Unix socket, and counts the connections that it is given.
func onSocket(t *testing.T, handle http.HandlerFunc) (*Client, *httptest.Server, *atomic.Int32) {
	t.Chdir(t.TempDir()) // a socket's path is short
	const path = "api.sock"
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	var opened atomic.Int32
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handle, ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}}}
	server.Start()
	c := Unix(path)
	t.Cleanup(func() { c.Close(); server.Close() })
	return c, server, &opened
}

func TestValuesKeepAConnectionAndReplaceOneThatTheAgentClosed(t *testing.T) {
	c, server, opened := onSocket(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer(200, `{"version":"`+string(body)+`"}`)(w, r)
	})
	put := func(value string) {
		t.Helper()
		if version, err := c.PutValue(t.Context(), "k", []byte(value), Condition{}); err != nil || version != value {
			t.Fatalf("got %.20q and %v", version, err)
		}
	}
	put("one")
	put(strings.Repeat("x", maxDirectBody))
	server.CloseClientConnections()
	put("three")
	if opened.Load() != 2 {
		t.Errorf("it made %d connections, want 2", opened.Load())
	}
}

func TestAReadWhoseAnswerIsLostIsRepeatedAndAWriteIsNot(t *testing.T) {
	var requests atomic.Int32
	c, _, _ := onSocket(t, func(http.ResponseWriter, *http.Request) {
		if requests.Add(1)%2 == 0 {
			panic(http.ErrAbortHandler)
		}
	})
	for range 2 {
		if _, err := c.GetValue(t.Context(), "k"); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.DeleteValue(t.Context(), "k", Condition{}); err == nil || requests.Load() != 4 {
		t.Errorf("got %v after %d requests, want an error after 4", err, requests.Load())
	}
}

func TestAReadEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c, _, _ := onSocket(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := c.GetValue(ctx, "k"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
