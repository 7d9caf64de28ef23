package virtual

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/swim"
)

const jobVariable = "SWIMD_BENCH_JOB"

// job is one side's run of one scenario at one size. It gets a process of its
// own, since synctest works only under testing.Main, which never returns.
type job struct {
	Scenario int // an index of scenarios
	Members  int
	Side     side
	Quick    bool
}

type outcome struct {
	Figure membership.Figure
	// StrayReports are the false reports that Figure does not count.
	StrayReports int
	// cost is the CPU time that the job took.
	cost time.Duration
}

// scaled is the number of members that really stands for a size.
func scaled(members int, quick bool) int {
	if quick {
		return max(members/20, tiny/4)
	}
	return members
}

func (j job) span(d time.Duration) time.Duration {
	if j.Quick {
		return min(d, time.Minute)
	}
	return d
}

// trials are fewer where each takes many seconds of wall time.
func (j job) trials() int {
	switch {
	case j.Quick:
		return 3
	case j.Members == utmost || j.Members == large && j.Side != swimd:
		return 5
	}
	return 21
}

// weight ranks jobs roughly by the time that they take.
func (j job) weight() int {
	weight := min(j.Members, large) * int(j.Side+1)
	if j.Side != swimd && scenarios[j.Scenario].cold {
		weight *= 4
	}
	return weight
}

func (j job) String() string {
	return fmt.Sprintf("%s, %d members, %s", scenarios[j.Scenario].name, scaled(j.Members, j.Quick), sideNames[j.Side])
}

// delegate runs the job in a child process.
func (j job) delegate(ctx context.Context) (o outcome, err error) {
	child := exec.CommandContext(ctx, "/proc/self/exe")
	child.Env = append(os.Environ(), jobVariable+"="+string(must(json.Marshal(j))), "GOMAXPROCS=1")
	child.Stderr = os.Stderr
	answer, err := child.Output()
	if err == nil {
		err = json.Unmarshal(answer, &o)
	}
	if err != nil {
		return o, fmt.Errorf("%v: %w", j, err)
	}
	o.cost = child.ProcessState.UserTime() + child.ProcessState.SystemTime()
	return o, nil
}

// WorkIfChild does not return if this process was started to run one of the
// suite's jobs. The main function must call it first.
func WorkIfChild() {
	text := os.Getenv(jobVariable)
	if text == "" {
		return
	}
	var j job
	check(json.Unmarshal([]byte(text), &j))
	debug.SetGCPercent(200)
	finish := func(*testing.T) {
		check(json.NewEncoder(os.Stdout).Encode(j.run()))
		os.Exit(0) // without waiting for the members' goroutines
	}
	if j.Side == swimd {
		finish(nil)
	}
	bubble := testing.InternalTest{Name: "job", F: func(t *testing.T) { synctest.Test(t, finish) }}
	testing.Main(regexp.MatchString, []testing.InternalTest{bubble}, nil, nil)
}

func (j job) run() outcome {
	s, members := scenarios[j.Scenario], scaled(j.Members, j.Quick)
	a := &arena{weather: &weather{atHost: make([]float64, members)}}
	switch network := a.network(s.wan); j.Side {
	case swimd:
		timing := swim.LAN()
		if s.wan {
			timing = swim.WAN()
		}
		w := newSwimdWorld(members, network, timing)
		a.world, a.Board = w, w.board
	case standard, hasty:
		haste := 1.0
		if j.Side == hasty {
			haste = membership.Haste(members)
		}
		w := newMemberlistWorld(members, network, haste)
		a.world, a.Board = w, w.board
	}
	a.Cluster, a.Patience = a.world, 5*time.Minute
	if !s.cold {
		a.startConverged()
		if _, right := a.Board.Took(); !right {
			panic("the members did not start converged")
		}
		a.Wait(warmUp)
	}
	return outcome{Figure: s.run(a, j), StrayReports: a.Board.FalseReports()}
}

// warmUp lets a converged cluster begin to probe, and open its connections.
const warmUp = 3 * time.Second

// check ends a job, whose parent reports the failure.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
