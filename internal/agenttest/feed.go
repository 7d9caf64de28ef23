package agenttest

import (
	"fmt"
	"slices"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
)

// Recording is what an agent's feed has said since its snapshot.
type Recording struct {
	agent *Agent
	mu    sync.Mutex
	items []api.Item
}

// Record follows the agent's feed until the test ends. Every later change is in the recording.
func (a *Agent) Record() *Recording {
	a.t.Helper()
	return a.RecordOnly(client.FeedFilter{})
}

// RecordOnly is Record for other kinds of state than the default.
func (a *Agent) RecordOnly(filter client.FeedFilter) *Recording {
	a.t.Helper()
	r := &Recording{agent: a}
	go func(c *client.Client) {
		// It returns when the test ends. Any earlier end shows as an item that never comes.
		_ = c.Follow(a.t.Context(), filter, func(line api.Line) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.items = append(r.items, line.Item)
			return nil
		}, nil)
	}(a.Client)
	r.Wait(api.Snapshot)
	return r
}

// Wait returns the first item of a type, once there is one.
func (r *Recording) Wait(kind api.ItemType) api.Item {
	r.agent.t.Helper()
	return r.WaitFor(string(kind), func(item api.Item) bool { return item.Type == kind })
}

// WaitFor returns the first item that matches, once there is one.
func (r *Recording) WaitFor(what string, match func(api.Item) bool) (item api.Item) {
	r.agent.t.Helper()
	Eventually(r.agent.t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		i := slices.IndexFunc(r.items, match)
		if i < 0 {
			return fmt.Errorf("the feed of %s lacks %s", r.agent.Name, what)
		}
		item = r.items[i]
		return nil
	})
	return item
}

// Never fails the test if the feed has had an item of one of these types.
func (r *Recording) Never(kinds ...api.ItemType) {
	r.agent.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, item := range r.items {
		if slices.Contains(kinds, item.Type) {
			r.agent.t.Errorf("the feed of %s has %s: %+v %+v", r.agent.Name, item.Type, item.Member, item.Instance)
		}
	}
}
