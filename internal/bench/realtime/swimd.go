//go:build linux

package realtime

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/testbed"
)

// swimd runs `swimd agent` at its defaults.
type swimd struct{ binary string }

func (s swimd) start(c *cluster, member int, seed *testbed.Host) (*agent, error) {
	name := membership.Name(member)
	a, err := c.network.Hosts[member].StartAgent(c.ctx, testbed.AgentSpec{
		Command: []string{s.binary}, Name: name, Dir: filepath.Join(c.dir, name), Seed: seed,
		Flags: []string{"--tag", membership.Tag + "=" + c.Board.Tag(member)},
	})
	if err != nil {
		return nil, err
	}
	return &agent{
		Process: a.Process,
		observe: func() error { return observeSwimd(c.ctx, a, c.Board, member) },
		retag: func() error {
			_, err := a.PatchTags(c.ctx, map[string]*string{membership.Tag: new(c.Board.Retag(member))})
			return err
		},
	}, nil
}

// observeSwimd follows the agent's feed until that is lost.
func observeSwimd(ctx context.Context, a *testbed.Agent, board *membership.Board, observer int) error {
	ctx, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	defer a.Close()
	err := a.Follow(ctx, client.FeedFilter{Kinds: []string{"member"}}, func(line api.Line) error {
		if line.Member != nil {
			line.Members = append(line.Members, line.Member)
		}
		for _, m := range line.Members {
			subject := membership.Index(m.Name)
			board.Saw(observer, subject, board.Judge(subject, m.Status.Live(), m.Tags[membership.Tag]))
		}
		return nil
	}, func(outage error) {
		if outage != nil {
			lost(outage)
		}
	})
	return fmt.Errorf("%w; its log:\n%s", err, a.Log())
}
