//go:build linux

package wide

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
)

// membersPerGroup sets how many idle groups there are, each with a lag.
const membersPerGroup = 10

// consumerGroups times the draining of a backlog that has one event for each member, with the member as its key.
func consumerGroups(s *site) ([]operation, error) {
	if err := s.leaveCrowd(); err != nil {
		return nil, err
	}
	for i := range 1 + len(s.members)/membersPerGroup {
		if _, err := s.agent.SetGroup(s.ctx, fmt.Sprint("idle-", i), api.GroupSettings{Topics: []string{"orders." + pick(s.population, rings)}}); err != nil {
			return nil, err
		}
	}
	c := s.newCaller("socket", "unix", s.agent.self.Socket)
	return []operation{
		s.draining(operation{name: "socket: consume and acknowledge a backlog"}, "http", c.drain),
		s.draining(clientCall("`Consume` a backlog", nil), "client", s.drainInGo),
		s.draining(operation{name: "`swimd consume --json`, a backlog"}, "command", s.drainByCommand),
		c.request(http.MethodPost, "/v1/events/orders.RING", `{"placed_on": "MEMBER"}`, "lamport").named(", among the groups"),
		c.get("/v1/groups/idle-0", "lag"),
		c.get("/v1/groups", "idle-0"),
		c.get("/metrics", "idle-0").named(", with the groups"),
		c.request(http.MethodPut, "/v1/groups/idle-0", `{"max_attempts": PORT}`, "PORT"),
		clientCall("`Groups`", func() error { return some(s.agent.Groups(s.ctx)) }),
		s.commandLine("groups", "idle-0"),
		s.commandLine("groups idle-0", "orders"),
		{name: "SIGTERM, and start with those groups", run: func() error {
			if err := s.restartAlone(); err != nil {
				return err
			}
			return some(s.agent.Groups(s.ctx))
		}},
	}, nil
}

func (op operation) named(suffix string) operation {
	op.name += suffix
	return op
}

// draining gives a group a backlog before each run, on a topic of the group's name. A run ends once the lag is 0.
func (s *site) draining(op operation, group string, drain func(group string) error) operation {
	op.prepare = func() error {
		if _, err := s.agent.SetGroup(s.ctx, group, api.GroupSettings{Topics: []string{group}}); err != nil {
			return err
		}
		for members := range slices.Chunk(s.members, 500) {
			var events []api.Content
			for _, m := range members {
				events = append(events, api.NewContent(m.Name, s.text(s.IntN(1000))))
			}
			if _, err := s.agent.PublishBatch(s.ctx, group, events, client.PublishOptions{}); err != nil {
				return err
			}
		}
		return nil
	}
	op.run = func() error {
		if err := drain(group); err != nil {
			return err
		}
		return s.awaitNoLag(group)
	}
	return op
}

func (s *site) awaitNoLag(name string) error {
	return s.await(func() error {
		group, err := s.agent.Group(s.ctx, name)
		if err == nil && group.Lag > 0 {
			return fmt.Errorf("the group's lag is %d", group.Lag)
		}
		return err
	})
}

// drain acknowledges a hundred events at a time.
func (c *caller) drain(group string) error {
	stream, err := c.open(http.MethodGet, "/v1/groups/"+group+"/events", "")
	if err != nil {
		return err
	}
	defer stream.Close()
	lines := bufio.NewReader(stream)
	for members := range slices.Chunk(c.members, 100) {
		var receipts []string
		for len(receipts) < len(members) {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return err
			}
			if data, found := bytes.CutPrefix(line, []byte("data: ")); found {
				var item api.Item
				if err := json.Unmarshal(data, &item); err != nil {
					return err
				}
				receipts = append(receipts, item.Receipt)
			}
		}
		if err := c.call(http.MethodPost, "/v1/groups/"+group+"/ack", `{"receipts":["`+strings.Join(receipts, `","`)+`"]}`, ""); err != nil {
			return err
		}
	}
	return nil
}

func (s *site) drainInGo(group string) error {
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	left := len(s.members)
	err := s.agent.Consume(ctx, group, client.ConsumeOptions{Window: api.DefaultWindow}, func(context.Context, api.Item) error {
		if left--; left == 0 {
			stop()
		}
		return nil
	})
	if left == 0 {
		return nil
	}
	return err
}

func (s *site) drainByCommand(group string) error {
	return s.whileRunning([]string{"consume", group, "--json"}, func(output *bufio.Reader) error {
		for range s.members {
			if err := nextLineHolds(output, `"payload"`); err != nil {
				return err
			}
		}
		return s.awaitNoLag(group)
	})
}
