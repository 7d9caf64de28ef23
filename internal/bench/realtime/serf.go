//go:build linux

package realtime

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/testbed"
)

// serf runs the Serf agent, or the one with shortened timers.
type serf struct {
	binary string   // the real program, which is also the client
	agent  []string // the command that the agent's flags follow
}

func buildSerf(ctx context.Context, dir string, haste float64) (standard, hasty serf, err error) {
	binary, hastyBinary := filepath.Join(dir, "serf"), filepath.Join(dir, "hasty")
	if err = measure.Build(ctx, testbed.SerfModule, testbed.SerfCommand, binary); err == nil {
		err = measure.Build(ctx, testbed.SerfModule, "./hasty", hastyBinary)
	}
	return serf{binary, []string{binary, "agent"}}, serf{binary, []string{hastyBinary, fmt.Sprint("-factor=", haste)}}, err
}

func (s serf) start(c *cluster, member int, seed *testbed.Host) (*agent, error) {
	host := c.network.Hosts[member]
	command := slices.Concat(s.agent, []string{"-tag", membership.Tag + "=" + c.Board.Tag(member)})
	process, log, err := host.StartSerf(command, membership.Name(member), seed)
	if err != nil {
		return nil, err
	}
	return &agent{
		Process: process,
		observe: func() error { defer log.Close(); return observeSerf(log, c.Board, member) },
		retag: func() error {
			tags := exec.CommandContext(c.ctx, s.binary, "tags", "-set", membership.Tag+"="+c.Board.Retag(member))
			return host.Do(tags.Run)
		},
	}, nil
}

var serfEvent = regexp.MustCompile(`serf: EventMember(Join|Update|Failed): (\S+)`)

// observeSerf reads events from the agent's log, where each is written as it
// happens. The RPC stream carries the same events, but holds them for 1 to 3 s
// to merge them, which would be charged to Serf's protocol.
func observeSerf(log io.Reader, board *membership.Board, observer int) error {
	var last string
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		last = lines.Text()
		event := serfEvent.FindStringSubmatch(last)
		if event == nil {
			continue
		}
		switch subject := membership.Index(event[2]); {
		case event[1] == "Failed":
			board.Saw(observer, subject, membership.Gone)
		case event[1] == "Update" && subject == observer:
			board.StartClock() // Serf is not charged for starting its client
		default:
			board.Saw(observer, subject, membership.Alive)
		}
	}
	return cmp.Or(lines.Err(), fmt.Errorf("its log ends with %q", last))
}
