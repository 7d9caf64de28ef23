//go:build linux

package events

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

// numberDigits of a payload hold a number. The clients that count millions of events read only those.
const numberDigits = 16

func appendPayload(buf []byte, number int64) []byte {
	const leadingOne = 1e16 // keeps the zeros
	var digits [numberDigits + 1]byte
	return append(append(buf, strconv.AppendInt(digits[:0], leadingOne+number, 10)[1:]...), payload[numberDigits:]...)
}

func numberOf(payload []byte) (number int64) {
	for _, digit := range payload[:numberDigits] {
		number = number*10 + int64(digit-'0')
	}
	return number
}

// rawClient calls an agent without decoding JSON, which would take more CPU than the agent does.
type rawClient struct{ http *http.Client }

func newRawClient(a *testbed.Agent) rawClient {
	return rawClient{&http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", a.Socket())
	}}}}
}

func (c rawClient) do(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", api.NDJSON)
	return c.http.Do(req)
}

// publish publishes events with consecutive numbers in one request, which it repeats while the agent is busy.
func (c rawClient) publish(ctx context.Context, first int64, count, acks int) error {
	body := make([]byte, 0, count*(payloadSize+1))
	for i := range int64(count) {
		body = append(appendPayload(body, first+i), '\n')
	}
	for {
		resp, err := c.do(ctx, http.MethodPost, "/v1/events/load?batch=lines&acks="+strconv.Itoa(acks), body)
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

// subscribe opens a stream, and returns the function that reads the next event's number. It ends with ctx.
func (c rawClient) subscribe(ctx context.Context, since string, buffer int) (next func() (int64, error), _ error) {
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
		start := len(line) - len(end) - payloadSize
		if start < 0 || !bytes.HasSuffix(line[:start], []byte(field)) {
			return 0, fmt.Errorf("the stream has something other than an event: %s", line)
		}
		return numberOf(line[start:]), nil
	}, nil
}

// readInOrder reads the events numbered from first to before end, and fails at any other.
func readInOrder(next func() (int64, error), first, end int64) error {
	for want := first; want < end; want++ {
		if got, err := next(); err != nil {
			return fmt.Errorf("reading event %d: %w", want, err)
		} else if got != want {
			return fmt.Errorf("event %d came in place of %d", got, want)
		}
	}
	return nil
}
