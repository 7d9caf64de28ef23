package client

import (
	"context"
	"encoding/json"
	"io"
	"net/url"

	"github.com/swimd/swimd/httpapi/api"
)

// Hold keeps an instance registered until ctx ends or this process dies. It
// waits for an agent that is away, and is back before a restarted one gives the
// instance up, so other members see no change.
//
// It returns the cause of ctx, or an *api.Problem if the registration is refused
// or someone deregisters or replaces the instance. Notify may be nil.
func (c *Client) Hold(ctx context.Context, id string, r api.Registration, notify Notify) error {
	open := func() (io.ReadCloser, error) {
		return c.open(ctx, request{"PUT", instancePath(id), url.Values{"hold": {"true"}}, r})
	}
	return keepOpen(ctx, notify, open, func(body io.Reader) error {
		lines, ended := json.NewDecoder(body), &api.Problem{}
		if lines.Decode(&api.LocalInstance{}) == nil && lines.Decode(ended) == nil {
			return ended
		}
		return nil
	})
}
