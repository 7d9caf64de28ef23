//go:build linux

package load

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/testbed"
)

// RawClient calls an agent without decoding JSON, which would take more CPU than the agent does.
type RawClient struct{ http *http.Client }

// NewRawClient returns a client of the agent's socket.
func NewRawClient(a *testbed.Agent) RawClient {
	return RawClient{&http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", a.Socket())
	}}}}
}

func (c RawClient) do(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", api.NDJSON)
	return c.http.Do(req)
}

// Publish publishes events with consecutive numbers in one request, which it repeats while the agent is busy.
func (c RawClient) Publish(ctx context.Context, first int64, count, acks int) error {
	body := make([]byte, 0, count*(PayloadSize+1))
	for i := range int64(count) {
		body = append(AppendPayload(body, first+i), '\n')
	}
	return c.post(ctx, "lines", body, acks)
}

// PublishKeyed is Publish, with each event's number modulo keys as its key.
func (c RawClient) PublishKeyed(ctx context.Context, first int64, count, keys, acks int) error {
	var body []byte
	for number := first; number < first+int64(count); number++ {
		body = strconv.AppendInt(append(body, `{"key":"`...), number%int64(keys), 10)
		body = append(AppendPayload(append(body, `","payload":"`...), number), "\"}\n"...)
	}
	return c.post(ctx, "json", body, acks)
}

func (c RawClient) post(ctx context.Context, batch string, body []byte, acks int) error {
	for {
		resp, err := c.do(ctx, http.MethodPost, "/v1/events/"+Topic+"?batch="+batch+"&acks="+strconv.Itoa(acks), body)
		if err != nil {
			return err
		}
		answer, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		if resp.StatusCode == http.StatusOK {
			return err
		} else if resp.StatusCode != http.StatusTooManyRequests {
			return fmt.Errorf("publish: %s", answer)
		}
	}
}

// Subscribe opens a stream, and returns the function that reads the next event's number. It ends with ctx.
func (c RawClient) Subscribe(ctx context.Context, since string, buffer int) (next func() (int64, error), _ error) {
	resp, err := c.do(ctx, http.MethodGet, "/v1/events?kind=event&since="+since, nil) //nolint:bodyclose // ctx does
	if err != nil {
		return nil, err
	}
	lines := bufio.NewReaderSize(resp.Body, buffer)
	return func() (int64, error) {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		const field, end = `"payload":"`, "\"}\n"
		start := len(line) - len(end) - PayloadSize
		if start < 0 || !bytes.HasSuffix(line[:start], []byte(field)) {
			return 0, fmt.Errorf("the stream has something other than an event: %s", line)
		}
		return NumberOf(line[start:]), nil
	}, nil
}
