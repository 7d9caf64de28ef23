//go:build linux

package realtime

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/testbed"
)

// swimd runs `swimd agent` at its defaults.
type swimd struct{ binary string }

func (s swimd) start(c *cluster, member int, seed *testbed.Host) (*agent, error) {
	host, name, keyFile := c.network.Hosts[member], membership.Name(member), filepath.Join(c.dir, "keyring")
	if seed == nil {
		if err := os.WriteFile(keyFile, []byte(c.key), 0o600); err != nil {
			return nil, err
		}
	}
	flags := []string{"--name", name, "--bind", host.Addr.String(), "--key-file", keyFile, "--tag", membership.Tag + "=" + c.Board.Tag(member)}
	if seed != nil {
		flags = append(flags, "--join", seed.Addr.String())
	}
	a, err := host.StartAgent(c.ctx, s.binary, filepath.Join(c.dir, name), flags...)
	if err != nil {
		return nil, err
	}
	return &agent{
		Process: a.Process,
		observe: func() error { return observeSwimd(c.ctx, a, c.Board, member) },
		retag: func() error {
			_, err := a.API.PatchTags(c.ctx, map[string]*string{membership.Tag: new(c.Board.Retag(member))})
			return err
		},
	}, nil
}

// observeSwimd follows the agent's feed until that is lost.
func observeSwimd(ctx context.Context, a *testbed.Agent, board *membership.Board, observer int) error {
	ctx, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	defer a.API.Close()
	err := a.API.Follow(ctx, client.FeedFilter{Kinds: []string{"member"}}, func(line api.Line) error {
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
