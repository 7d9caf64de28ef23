//go:build linux

package wide

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
)

// caller makes plain HTTP requests, and keeps its connections.
type caller struct {
	*site
	http  *http.Client
	over  string
	token string
	body  bytes.Buffer
}

func (s *site) newCaller(over, network, addr string) *caller {
	c := &caller{site: s, over: over, http: &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, addr)
		},
	}}}
	s.closers = append(s.closers, c.http.CloseIdleConnections)
	return c
}

func (s *site) overTCP() *caller { return s.newCaller("TCP", "tcp", s.agent.self.HTTP) }

// open returns a successful answer, for the caller to close.
func (c *caller) open(method, path, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(c.ctx, method, "http://localhost"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if method != http.MethodGet && c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		response.Body.Close()
		return nil, fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return response.Body, nil
}

// call leaves the answer, which must hold want, in c.body.
func (c *caller) call(method, path, body, want string) error {
	answer, err := c.open(method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	c.body.Reset()
	if _, err := c.body.ReadFrom(answer); err != nil {
		return err
	}
	return holds(c.body.Bytes(), want)
}

// request takes placeholders in all its arguments.
func (c *caller) request(method, path, body, want string) operation {
	return operation{name: fmt.Sprintf("%s: `%s %s`", c.over, method, path), run: func() error {
		fill := c.placeholders()
		return c.call(method, fill.Replace(path), fill.Replace(body), fill.Replace(want))
	}}
}

func (c *caller) get(path, want string) operation { return c.request(http.MethodGet, path, "", want) }

// everyday is what is timed on both listeners.
func (c *caller) everyday() []operation {
	return []operation{
		c.get("/v1/self", "subject"),
		c.get("/v1/members", "MEMBER"),
		c.get("/v1/members/MEMBER", "MEMBER"),
		c.get("/v1/services", "SERVICE"),
		c.get("/v1/services/SERVICE", "SERVICE"),
		c.get("/v1/services/"+everywhere, "MEMBER"),
		c.request("PUT", "/v1/self/services/app", `{"port": PORT, "tags": ["RING"], "check": {"ttl": "1h"}}`, "PORT"),
		c.request("POST", "/v1/self/services/app/heartbeat", "", ""),
		c.request("PATCH", "/v1/self/tags", `{"build": "PORT"}`, "PORT"),
		c.request("POST", "/v1/events/orders.RING", `{"placed_on": "MEMBER"}`, "lamport"),
	}
}

func requestsOverSocket(s *site) ([]operation, error) {
	return s.newCaller("socket", "unix", s.agent.self.Socket).everyday(), nil
}

func requestsOverTCP(s *site) ([]operation, error) {
	c := s.overTCP()
	token, err := os.ReadFile(s.path(s.agent.name + "/token"))
	c.token = strings.TrimSpace(string(token))
	return append(c.everyday(),
		c.get("/healthz", "ok"),
		c.get("/openapi.json", "paths"),
		c.get("/metrics", "swimd_members"),
		c.get("/v1/members?status=alive&tag=zone=ZONE", "["),
		c.get("/v1/prometheus?service=SERVICE", "SERVICE"),
		c.request("PUT", "/v1/self/drain", `{"reason": "PORT"}`, ""),
		operation{name: "a change to another member's tag and instance arrives", run: s.change},
		s.afterChange(c.get("/v1/self", "subject")),
		s.afterChange(c.get("/v1/prometheus", "MEMBER")),
		s.afterChange(c.get("/v1/members", "MEMBER")),
		s.afterChange(c.get("/v1/services/"+everywhere, "MEMBER")),
	), err
}
