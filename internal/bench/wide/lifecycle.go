//go:build linux

package wide

import (
	"bytes"
	"cmp"
	"fmt"
	"syscall"

	"github.com/swimd/swimd/internal/bench/race"
)

// reloads moves one instance in ten to another port each time.
func reloads(s *site) ([]operation, error) {
	ports := make([]int, 1000)
	reload := func() error {
		var config bytes.Buffer
		for i := range ports {
			if ports[i] == 0 || s.IntN(10) == 0 {
				ports[i] = 1024 + s.IntN(60000)
			}
			fmt.Fprintf(&config, "[[service]]\nid = \"local-%d\"\nname = %q\nport = %d\ntags = [%q]\n\n",
				i, s.services[i%len(s.services)], ports[i], rings[i%len(rings)])
		}
		return cmp.Or(s.write("swimd.toml", config.Bytes()), errorOf(s.agent.Reload(s.ctx)))
	}
	return []operation{
		{name: "reload 1,000 instances, a tenth of them changed", run: reload},
		{name: "`swimd services --local`, with those", run: func() error { return s.runCommand("local-999", "services", "--local") }},
	}, reload()
}

func joins(s *site) ([]operation, error) {
	return []operation{{name: "a new agent starts, joins, lists every member and leaves", run: func() error {
		newcomer, err := s.start(fmt.Sprint("new-", s.Uint32()), "--join", s.agent.self.Addr)
		if err != nil {
			return err
		}
		defer s.stop(newcomer, syscall.SIGINT)
		return s.awaitMembers(newcomer)
	}}}, nil
}

// restarts first publishes more than the log retains.
func restarts(s *site) ([]operation, error) {
	const batch, largest = 100, 8000
	events := s.batch(batch, largest)
	for range race.Pick(s.env, 270<<20, 1<<20) / (batch * largest / 2) {
		if err := s.publish(events); err != nil {
			return nil, err
		}
	}
	return []operation{{name: "SIGTERM, and start with a full event log until every member is listed", run: s.restart}}, nil
}
