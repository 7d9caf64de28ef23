//go:build e2e && linux

package limits

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
)

// open returns the body of a GET, which stays open until the test ends, or else the agent's refusal.
func (p *pair) open(path string) (io.Reader, error) {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, "http://localhost"+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", api.NDJSON)
	dial := func(context.Context, string, string) (net.Conn, error) {
		conn, err := net.Dial("unix", p.Socket())
		if err == nil {
			err = conn.SetDeadline(time.Now().Add(4 * agenttest.Patience))
		}
		return conn, err
	}
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := &api.Problem{Status: response.StatusCode}
	if err := json.NewDecoder(response.Body).Decode(problem); err != nil {
		return nil, fmt.Errorf("%s: %w", response.Status, err)
	}
	return nil, problem
}

// consumer joins a group, and returns the function that waits for its next item. It settles nothing.
func (p *pair) consumer(group string, window int) (next func() api.Item) {
	body, err := p.open(fmt.Sprintf("/v1/groups/%s/events?window=%d", group, window))
	p.must(err)
	items := json.NewDecoder(body)
	return func() (item api.Item) {
		p.t.Helper()
		for item.Receipt == "" {
			p.must(items.Decode(&item))
		}
		return item
	}
}

// stall starts readers that stop once they are being answered. A # in the path stands for the reader's number.
func (p *pair) stall(count int, path string) {
	p.t.Helper()
	for i := range count {
		_, err := p.crowd(1, p.Socket(), request("GET "+strings.ReplaceAll(path, "#", fmt.Sprint(i)))).Read(make([]byte, 1))
		p.must(err)
	}
}
