// Package client calls a swimd agent's HTTP API from Go.
//
// An error that the agent itself gave is an *api.Problem. Follow, Hold and Consume
// reconnect by themselves, and a publish retries if asked to; every other method makes one request.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// answerTimeout bounds the wait for an answer to begin. The slowest is that of Join.
const answerTimeout = 25 * time.Second

// Client is safe for concurrent use.
type Client struct {
	http  *http.Client
	base  string
	token string
}

// Unix returns a client of the agent at the first of these sockets that
// answers. From then on it stays with that socket.
func Unix(paths ...string) *Client {
	return newClient("http://localhost", "", &http.Transport{DialContext: (&sockets{paths: paths}).dial})
}

// TCP returns a client of the agent at a URL such as http://127.0.0.1:7951.
// Without a token it can only read. A nil tlsConfig trusts the system's roots.
func TCP(baseURL, token string, tlsConfig *tls.Config) *Client {
	return newClient(strings.TrimSuffix(baseURL, "/"), strings.TrimSpace(token), &http.Transport{TLSClientConfig: tlsConfig})
}

func newClient(base, token string, transport *http.Transport) *Client {
	transport.ResponseHeaderTimeout, transport.TLSHandshakeTimeout = answerTimeout, answerTimeout
	transport.MaxIdleConnsPerHost = 64      // or concurrent publishers would dial for each request
	transport.IdleConnTimeout = time.Minute // before the agent's, so that no request meets a closing connection
	return &Client{&http.Client{Transport: transport}, base, token}
}

// Close closes the connections that no request is using.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// request is one call. Its body, unless nil or a rawBody, is sent as JSON.
type request struct {
	method, path string
	query        url.Values
	body         any
}

// rawBody is sent as it is.
type rawBody struct {
	data   []byte
	header http.Header
}

// success is the body of a successful answer, with its header.
type success struct {
	io.ReadCloser
	header http.Header
}

func (c *Client) newRequest(ctx context.Context, r request) (_ *http.Request, err error) {
	body, raw := r.body.(rawBody)
	if !raw && r.body != nil {
		if body.data, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, bytes.NewReader(body.data))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, body.header)
	req.URL.RawQuery = r.query.Encode()
	req.Header.Set("Accept", "application/json, text/event-stream")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	return req, nil
}

// open returns a successful answer, for the caller to close.
func (c *Client) open(ctx context.Context, r request) (*success, error) {
	req, err := c.newRequest(ctx, r)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the agent: %w", errors.Unwrap(err)) // without the URL, which a socket only pretends to have
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return &success{resp.Body, resp.Header}, nil
	}
	defer resp.Body.Close()
	problem := &api.Problem{}
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(problem) != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%s %s was answered %q by something that is not a swimd agent: check the address", r.method, r.path, resp.Status)
	}
	problem.Status = resp.StatusCode
	return nil, problem
}

// call makes a request and decodes its answer.
func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("cannot read the agent's answer to %s %s: %w", r.method, r.path, err)
	}
	return answer, nil
}

// do makes a request whose answer has no body.
func (c *Client) do(ctx context.Context, r request) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	return body.Close()
}

// segment keeps a name within one segment of a path, even if it is "..".
func segment(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }
