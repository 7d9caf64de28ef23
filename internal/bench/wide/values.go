//go:build linux

package wide

import (
	"fmt"
	"net/http"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/httpapi/client"
)

// settings are the values that there are for each member.
var settings = []string{"limits", "flags", "owner", "schedule"}

// leaveCrowd swaps the agent for one that is alone, since the crowd can neither sync values nor agree to a handover.
func (s *site) leaveCrowd() error {
	s.stop(s.agent, syscall.SIGKILL)
	lone, err := s.start("lone")
	if err == nil {
		s.agent, s.alone = lone, true
	}
	return err
}

func (s *site) fillValues() error {
	var writers errgroup.Group
	writers.SetLimit(64)
	for _, m := range s.members {
		for _, setting := range settings {
			value := s.text(s.IntN(1000))
			writers.Go(func() error {
				return errorOf(s.agent.PutValue(s.ctx, "hosts/"+m.Name+"/"+setting, value, client.Condition{}))
			})
		}
	}
	return writers.Wait()
}

func sharedValues(s *site) ([]operation, error) {
	if err := s.leaveCrowd(); err != nil {
		return nil, err
	}
	c := s.newCaller("socket", "unix", s.agent.self.Socket)
	anyKey := func() string { return "hosts/" + s.member().Name + "/" + pick(s.population, settings) }
	snapshot := operation{name: "feed: a snapshot of all values, after a write", run: func() error {
		if err := errorOf(s.agent.PutValue(s.ctx, anyKey(), s.text(100), client.Condition{})); err != nil {
			return err
		}
		return c.snapshot("?kind=kv")
	}}
	return []operation{
		c.get("/v1/kv/hosts/MEMBER/limits", "team"),
		c.request(http.MethodPut, "/v1/kv/hosts/MEMBER/flags", `{"team": "RING"}`, "version"),
		c.get("/v1/kv?prefix=hosts/MEMBER/", "schedule"),
		c.get("/v1/kv", "MEMBER"),
		snapshot,
		{name: "feed: a snapshot of one member's values", run: func() error { return c.snapshot("?prefix=hosts/" + s.member().Name) }},
		clientCall("`GetValue`", func() error { return errorOf(s.agent.GetValue(s.ctx, anyKey())) }),
		clientCall("`PutValue`", func() error {
			return errorOf(s.agent.PutValue(s.ctx, anyKey(), s.text(s.IntN(1000)), client.Condition{}))
		}),
		clientCall("`Values`, all", func() error { return some(s.agent.Values(s.ctx, "")) }),
		clientCall("`Follow` values, to the snapshot", func() error { return s.follow(client.FeedFilter{Kinds: []string{"kv"}}, 1) }),
		s.commandLine("kv get hosts/MEMBER/owner", "team"),
		s.commandLine("kv put hosts/MEMBER/flags PORT", ""),
		s.commandLine("kv list hosts/MEMBER/", "schedule"),
		s.commandLine("kv list", "MEMBER"),
		{name: "`swimd kv watch --json`, to its snapshot", run: func() error { return s.firstLine(`"snapshot"`, "kv", "watch", "--json") }},
		{name: "a new agent starts, joins, has every value and leaves", run: s.syncValues},
		{name: "SIGTERM, and start with those values", run: func() error {
			if err := s.restartAlone(); err != nil {
				return err
			}
			return s.awaitValues(s.agent)
		}},
	}, s.fillValues()
}

func (s *site) syncValues() error {
	newcomer, err := s.start(fmt.Sprint("new-", s.Uint32()), "--join", s.agent.self.Addr)
	if err != nil {
		return err
	}
	defer s.stop(newcomer, syscall.SIGINT)
	return s.awaitValues(newcomer)
}

func (s *site) awaitValues(a *agent) error {
	return s.await(func() error {
		self, err := a.Self(s.ctx)
		if want := len(settings) * len(s.members); err == nil && self.Values.Keys != want {
			return fmt.Errorf("%s has %d values of %d", a.name, self.Values.Keys, want)
		}
		return err
	})
}

func (s *site) restartAlone() error {
	s.stop(s.agent, syscall.SIGTERM)
	next, err := s.start(s.agent.name)
	if err == nil {
		s.agent = next
	}
	return err
}
