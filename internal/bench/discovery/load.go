//go:build linux

package discovery

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/testbed"
)

const roundLength = time.Second

// load is a server, and the command that keeps it busy for a round.
type load struct {
	host    *testbed.Host
	server  *testbed.Process
	command []string
	// answered reads from the command's output how many requests were answered.
	// It fails if any answer was an error.
	answered func(output string) (int, error)
}

// cost is what a server spent under a load.
type cost struct{ cpuEach, perSecond float64 }

// compare runs the loads in turn, so that a slow spell of the machine falls on
// all of them, and returns each one's medians.
func (b *bench) compare(loads ...load) ([]cost, error) {
	cpu, rates := make([][]float64, len(loads)), make([][]float64, len(loads))
	for range b.rounds {
		for i, l := range loads {
			c, err := b.round(l)
			if err != nil {
				return nil, err
			}
			cpu[i], rates[i] = append(cpu[i], c.cpuEach), append(rates[i], c.perSecond)
		}
	}
	costs := make([]cost, len(loads))
	for i := range loads {
		b.Log.Printf("load %d, CPU seconds a request by round: %.3g", i+1, cpu[i])
		costs[i] = cost{measure.Median(cpu[i]), measure.Median(rates[i])}
	}
	return costs, nil
}

func (b *bench) round(l load) (cost, error) {
	var output []byte
	cmd := exec.CommandContext(b.ctx, onClientCore[0], slices.Concat(onClientCore[1:], l.command)...)
	spent, err := cpuDuring([]*testbed.Process{l.server}, func() error {
		return l.host.Do(func() (err error) {
			output, err = cmd.CombinedOutput()
			return err
		})
	})
	var n int
	if err == nil {
		n, err = l.answered(string(output))
	}
	if err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", l.command[0], err, output)
	}
	return cost{spent[0].Seconds() / float64(n), float64(n) / roundLength.Seconds()}, nil
}

// cpuDuring returns the CPU time that each process used while f ran.
func cpuDuring(processes []*testbed.Process, f func() error) ([]time.Duration, error) {
	spent := make([]time.Duration, len(processes))
	readClocks := func() error {
		for i, p := range processes {
			now, err := measure.CPUTime(p.Pid)
			if err != nil {
				return err
			}
			spent[i] = now - spent[i]
		}
		return nil
	}
	for _, step := range []func() error{readClocks, f, readClocks} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return spent, nil
}

// number returns what the pattern's group matches in a tool's output.
func number(pattern, output string) (int, error) {
	match := regexp.MustCompile(pattern).FindStringSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("its output lacks %q", pattern)
	}
	return strconv.Atoi(match[1])
}
