package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"

	"github.com/swimd/swimd/httpapi/api"
)

// Reload makes the agent apply its config and key files. After an error nothing has changed.
func (c *Client) Reload(ctx context.Context) (api.Reloaded, error) {
	return call[api.Reloaded](ctx, c, request{method: "POST", path: "/v1/self/reload"})
}

// Doctor tests the agent, and its paths to these members or else to a few members and seeds.
func (c *Client) Doctor(ctx context.Context, members ...string) ([]api.Finding, error) {
	return call[[]api.Finding](ctx, c, request{method: "POST", path: "/v1/self/doctor", query: url.Values{"member": members}})
}

// Keys asks every member which keys it holds.
func (c *Client) Keys(ctx context.Context) (api.Keys, error) {
	return call[api.Keys](ctx, c, request{method: "GET", path: "/v1/keys"})
}

// ChangeKeys changes the keys of every member, and passes on the progress. It is safe to repeat after an error.
func (c *Client) ChangeKeys(ctx context.Context, change api.KeyChange, report func(api.KeyProgress)) error {
	body, err := c.open(ctx, request{method: "POST", path: "/v1/keys", body: change})
	if err != nil {
		return err
	}
	defer body.Close()
	for lines := json.NewDecoder(body); ; {
		var progress api.KeyProgress
		switch err := lines.Decode(&progress); {
		case err != nil:
			return errors.New("lost the agent half-way through; the cluster is still whole, so run it again")
		case progress.Error != "":
			return errors.New(progress.Error)
		case progress.Finished:
			return nil
		}
		report(progress)
	}
}
