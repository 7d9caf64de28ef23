package client

import (
	"context"
	"net/url"
	"strconv"

	"github.com/swimd/swimd/httpapi/api"
)

// MemberFilter narrows Members. The zero value keeps all.
type MemberFilter struct {
	// Statuses keeps the members that have one of these.
	Statuses []string
	// Tags keeps those that match all of these, each key=value or a key alone.
	Tags []string
}

// Members lists the members by name.
func (c *Client) Members(ctx context.Context, f MemberFilter) ([]api.Member, error) {
	return call[[]api.Member](ctx, c, request{"GET", "/v1/members", url.Values{"status": f.Statuses, "tag": f.Tags}, nil})
}

// Member returns one member, with the evidence for its latest changes of status.
func (c *Client) Member(ctx context.Context, name string) (api.MemberReport, error) {
	return call[api.MemberReport](ctx, c, request{"GET", "/v1/members/" + segment(name), nil, nil})
}

// Forget removes a member that has failed or left from every member's list.
func (c *Client) Forget(ctx context.Context, name string) error {
	return c.do(ctx, request{"DELETE", "/v1/members/" + segment(name), nil, nil})
}

// Services lists every service with its counts.
func (c *Client) Services(ctx context.Context) ([]api.Service, error) {
	return call[[]api.Service](ctx, c, request{"GET", "/v1/services", nil, nil})
}

// InstanceFilter narrows Instances. The zero value keeps the healthy ones.
type InstanceFilter struct {
	// Tags keeps the instances that have all of these.
	Tags []string
	// All keeps unhealthy instances too.
	All bool
}

// Instances lists a service's instances on all members.
func (c *Client) Instances(ctx context.Context, service string, f InstanceFilter) ([]api.Instance, error) {
	query := url.Values{"tag": f.Tags, "all": {strconv.FormatBool(f.All)}}
	return call[[]api.Instance](ctx, c, request{"GET", "/v1/services/" + segment(service), query, nil})
}

// Self returns the agent's status.
func (c *Client) Self(ctx context.Context) (api.Self, error) {
	return call[api.Self](ctx, c, request{"GET", "/v1/self", nil, nil})
}

// PatchTags sets this member's tags, deletes those that are nil, and returns all of them.
func (c *Client) PatchTags(ctx context.Context, patch map[string]*string) (map[string]string, error) {
	if patch == nil {
		patch = map[string]*string{}
	}
	return call[map[string]string](ctx, c, request{"PATCH", "/v1/self/tags", nil, patch})
}

// Drain takes this member's instances out of answers.
func (c *Client) Drain(ctx context.Context, reason string) (api.Drained, error) {
	return call[api.Drained](ctx, c, request{"PUT", "/v1/self/drain", nil, api.Drain{Reason: reason}})
}

// Undrain puts them back.
func (c *Client) Undrain(ctx context.Context) error {
	return c.do(ctx, request{"DELETE", "/v1/self/drain", nil, nil})
}

// Join returns the agent's status once it has joined one of the seeds.
func (c *Client) Join(ctx context.Context, seeds ...string) (api.Self, error) {
	return call[api.Self](ctx, c, request{"POST", "/v1/self/join", nil, api.Join{Seeds: seeds}})
}

// Leave tells the agent to leave the cluster and exit. It does not wait for that.
func (c *Client) Leave(ctx context.Context) error {
	return c.do(ctx, request{"POST", "/v1/self/leave", nil, nil})
}

// LocalInstances lists this member's instances, with what their checks last said.
func (c *Client) LocalInstances(ctx context.Context) ([]api.LocalInstance, error) {
	return call[[]api.LocalInstance](ctx, c, request{"GET", "/v1/self/services", nil, nil})
}

// Register adds or replaces an instance on this member. It outlasts a restart.
func (c *Client) Register(ctx context.Context, id string, r api.Registration) (api.LocalInstance, error) {
	return call[api.LocalInstance](ctx, c, request{"PUT", instancePath(id), nil, r})
}

// Deregister removes an instance from this member.
func (c *Client) Deregister(ctx context.Context, id string) error {
	return c.do(ctx, request{"DELETE", instancePath(id), nil, nil})
}

// Heartbeat renews an instance's ttl check. The note becomes the check's output.
func (c *Client) Heartbeat(ctx context.Context, id, note string) error {
	return c.do(ctx, request{"POST", instancePath(id) + "/heartbeat", nil, api.Heartbeat{Note: note}})
}

func instancePath(id string) string { return "/v1/self/services/" + segment(id) }
