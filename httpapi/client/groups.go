package client

import (
	"context"

	"github.com/swimd/swimd/httpapi/api"
)

// Groups lists the consumer groups by name.
func (c *Client) Groups(ctx context.Context) ([]api.Group, error) {
	return call[[]api.Group](ctx, c, request{"GET", "/v1/groups", nil, nil})
}

// Group returns one group's settings, lag and consumers.
func (c *Client) Group(ctx context.Context, group string) (api.Group, error) {
	return call[api.Group](ctx, c, request{"GET", groupPath(group), nil, nil})
}

// SetGroup changes a group's settings on every member, and makes the group if there is none.
func (c *Client) SetGroup(ctx context.Context, group string, s api.GroupSettings) (api.Group, error) {
	return call[api.Group](ctx, c, request{"PUT", groupPath(group), nil, s})
}

// DeleteGroup forgets a group and its progress. It is refused while the group has consumers.
func (c *Client) DeleteGroup(ctx context.Context, group string) error {
	return c.do(ctx, request{"DELETE", groupPath(group), nil, nil})
}

// Ack reports items as handled, and returns once that is on disk. A status of
// 409 means that some receipts were stale; the others count.
func (c *Client) Ack(ctx context.Context, group string, receipts ...string) error {
	return c.do(ctx, request{"POST", groupPath(group) + "/ack", nil, api.Receipts{Receipts: receipts}})
}

// Nack puts items back, to be tried again after a pause.
func (c *Client) Nack(ctx context.Context, group string, receipts ...string) error {
	return c.do(ctx, request{"POST", groupPath(group) + "/nack", nil, api.Receipts{Receipts: receipts}})
}

// RetireConsumer tells the agent to send a consumer nothing more, and to end its stream once all that it holds is settled.
func (c *Client) RetireConsumer(ctx context.Context, group, id string) error {
	return c.do(ctx, request{"DELETE", groupPath(group) + "/consumers/" + segment(id), nil, nil})
}

func groupPath(group string) string { return "/v1/groups/" + segment(group) }
