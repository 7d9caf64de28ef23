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
	// slow ones run only once.
	slow bool

	// The rest may be nil.

	// prepare comes before each run, and finish after the last. Neither is timed.
	prepare, finish func() error
	// callerCPU is the time used so far by a caller that outlasts the runs, and is swimd's own code.
	callerCPU func() (time.Duration, error)
	// waited replaces the length of the run that has just ended.
	waited func() (time.Duration, error)
}

// ownCPU is the callerCPU of the Go client.
func ownCPU() (time.Duration, error) { return measure.CPUTime(os.Getpid()) }

type cost struct {
	name        string
	cpu, waited time.Duration
}

// time repeats an operation, after one run to warm up, until enough time and runs have gone by.
func (s *site) time(op operation) (cost, error) {
	span, leastRuns := race.Pick(s.env, 200*time.Millisecond, 0), race.Pick(s.env, 5, 1)
	if op.slow {
		span, leastRuns = 0, 1
	} else if _, _, err := s.timeOnce(op); err != nil {
		return cost{}, err
	}
	before, err1 := s.cpu(op)
	var waits []time.Duration
	for began := time.Now(); len(waits) < leastRuns || time.Since(began) < span; {
		waited, preparing, err := s.timeOnce(op)
		if err != nil {
			return cost{}, err
		}
		waits, before = append(waits, waited), before+preparing
	}
	after, err2 := s.cpu(op)
	if op.finish != nil {
		err2 = errors.Join(err2, op.finish())
	}
	return cost{op.name, (after - before) / time.Duration(len(waits)), measure.Median(waits)}, errors.Join(err1, err2)
}

// timeOnce also returns the CPU time that preparing took.
func (s *site) timeOnce(op operation) (waited, preparing time.Duration, err error) {
	if op.prepare != nil {
		before, err1 := s.cpu(op)
		err2 := op.prepare()
		after, err3 := s.cpu(op)
		if preparing, err = after-before, errors.Join(err1, err2, err3); err != nil {
			return 0, 0, err
		}
	}
	start := time.Now()
	err = errors.Join(op.run(), s.ctx.Err())
	if waited = time.Since(start); err == nil && op.waited != nil {
		waited, err = op.waited()
	}
	return waited, preparing, err
}

// cpu returns the time used so far by all that works for an operation.
func (s *site) cpu(op operation) (time.Duration, error) {
	used, err := measure.CPUTime(s.agent.cmd.Process.Pid)
	if err != nil || op.callerCPU == nil {
		return used + s.endedCPU, err
	}
	callers, err := op.callerCPU()
	return used + s.endedCPU + callers, err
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
