//go:build linux

package wide

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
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

func restarts(s *site) ([]operation, error) {
	if err := s.fillLog(); err != nil {
		return nil, err
	}
	return []operation{{name: "SIGTERM, and start with a full event log until it has rejoined", run: s.restart}}, nil
}

// fillLog gives the agent the log of another, which published more than a log
// retains. That one is alone, so that it need not send the events as well.
func (s *site) fillLog() error {
	const batch, largest, folder = 500, 2000, "/events-default"
	filler, err := s.start("filler")
	if err != nil {
		return err
	}
	events := s.batch(batch, largest)
	for range race.Pick(s.env, 260<<20, 1<<20) / (batch * largest / 2) {
		if err := s.publish(filler, events); err != nil {
			return err
		}
	}
	s.stop(filler, syscall.SIGTERM)
	s.stop(s.agent, syscall.SIGTERM)
	log := s.path(s.agent.name + folder)
	return cmp.Or(os.RemoveAll(log), os.Rename(s.path(filler.name+folder), log), s.restart())
}
