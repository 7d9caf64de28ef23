//go:build linux

package wide

import (
	"errors"
	"os"
	"time"

	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
)

// operation is one thing that a user does. Each run draws new inputs, and fails on a wrong answer.
type operation struct {
	name string
	run  func() error
	// inProcess counts this process's CPU time as well, since the caller is swimd's own code.
	inProcess bool
	// slow ones run only once.
	slow bool
}

type cost struct {
	name        string
	cpu, waited time.Duration
}

// time repeats an operation, after one run to warm up, until enough time and runs have gone by.
func (s *site) time(op operation) (cost, error) {
	span, leastRuns := race.Pick(s.env, 200*time.Millisecond, 0), race.Pick(s.env, 5, 1)
	if op.slow {
		span, leastRuns = 0, 1
	} else if err := op.run(); err != nil {
		return cost{}, err
	}
	before, err1 := s.cpu(op)
	var waits []time.Duration
	for began := time.Now(); len(waits) < leastRuns || time.Since(began) < span; {
		start := time.Now()
		if err := errors.Join(op.run(), s.ctx.Err()); err != nil {
			return cost{}, err
		}
		waits = append(waits, time.Since(start))
	}
	after, err2 := s.cpu(op)
	return cost{op.name, (after - before) / time.Duration(len(waits)), measure.Median(waits)}, errors.Join(err1, err2)
}

// cpu returns the time used so far by all that works for an operation.
func (s *site) cpu(op operation) (time.Duration, error) {
	used, err := measure.CPUTime(s.agent.cmd.Process.Pid)
	if err != nil || !op.inProcess {
		return used + s.endedCPU, err
	}
	own, err := measure.CPUTime(os.Getpid())
	return used + s.endedCPU + own, err
}

// afterChange makes each run meet a catalog that has just changed, so that no kept answer serves it.
func (s *site) afterChange(op operation) operation {
	run := op.run
	op.name += ", after a change"
	op.run = func() error {
		if err := s.change(); err != nil {
			return err
		}
		return run()
	}
	return op
}
