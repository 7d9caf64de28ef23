package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

// Value is the winning version of a shared value.
type Value struct {
	Bytes []byte
	// Version is for Condition.IfMatch.
	Version string
	// Conflicts counts the concurrent versions that lost. Versions returns them.
	Conflicts int
}

// Condition is what a write asks of the agent's own copy of the key, or else fails with status 412.
// It is not a lock: writes on two agents can both succeed, and then conflict. The zero value asks nothing.
type Condition struct {
	// IfMatch is the version that the key must have.
	IfMatch string
	// IfAbsent asks that the key does not exist.
	IfAbsent bool
}

func (c Condition) header() http.Header {
	header := http.Header{}
	if c.IfMatch != "" {
		header.Set("If-Match", `"`+strings.Trim(c.IfMatch, `"`)+`"`)
	}
	if c.IfAbsent {
		header.Set("If-None-Match", "*")
	}
	return header
}

func valuePath(key string) string { return "/v1/kv/" + segment(key) }

// GetValue reads a shared value. For a key that does not exist, the error has status 404.
func (c *Client) GetValue(ctx context.Context, key string) (v Value, _ error) {
	answer, err := c.open(ctx, request{"GET", valuePath(key), nil, nil})
	if err != nil {
		return v, err
	}
	defer answer.Close()
	if v.Bytes, err = io.ReadAll(answer); err != nil {
		return Value{}, fmt.Errorf("cannot read the value of %q: %w", key, err)
	}
	v.Version = strings.Trim(answer.header.Get("ETag"), `"`)
	v.Conflicts, _ = strconv.Atoi(answer.header.Get(api.ConflictsHeader)) // absent means none
	return v, nil
}

// Versions returns a key's concurrent versions, the winner first.
func (c *Client) Versions(ctx context.Context, key string) ([]api.Version, error) {
	return call[[]api.Version](ctx, c, request{"GET", valuePath(key), url.Values{"conflicts": {"true"}}, nil})
}

// Values lists the shared values whose keys begin with a prefix, in the order of their keys.
func (c *Client) Values(ctx context.Context, prefix string) ([]api.Value, error) {
	return call[[]api.Value](ctx, c, request{"GET", "/v1/kv", url.Values{"prefix": {prefix}}, nil})
}

// PutValue replaces every version of a key that the agent holds, and returns the new one once it is on disk.
func (c *Client) PutValue(ctx context.Context, key string, value []byte, condition Condition) (version string, _ error) {
	written, err := call[api.Written](ctx, c, request{"PUT", valuePath(key), nil, rawBody{value, condition.header()}})
	return written.Version, err
}

// DeleteValue deletes every version of a key that the agent holds. It is no error if there is none.
func (c *Client) DeleteValue(ctx context.Context, key string, condition Condition) error {
	return c.do(ctx, request{"DELETE", valuePath(key), nil, rawBody{nil, condition.header()}})
}
