package virtual

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/bench/race"
)

// maxJobs bounds the memory in use: most large jobs take 1 to 2 GiB, and one about 5.
const maxJobs = 4

// Suite is the race in virtual time.
func Suite() race.Suite {
	suite := race.Suite{Name: "virtual", About: "up to 5,000 members in virtual time, beside memberlist", Run: run}
	for _, s := range scenarios {
		suite.Scenarios = append(suite.Scenarios, s.name)
	}
	return suite
}

func run(ctx context.Context, env *race.Env) (race.Table, error) {
	var jobs []job
	for i, s := range scenarios {
		for _, e := range s.entries {
			for side := swimd; side <= e.last && env.Wants(s.name); side++ {
				jobs = append(jobs, job{Scenario: i, Members: e.members, Side: side, Quick: env.Quick})
			}
		}
	}
	outcomes, err := work(ctx, env, jobs)
	return tabulate(outcomes, env.Quick), err
}

// work runs the longest jobs first, so that no core is left idle at the end.
func work(ctx context.Context, env *race.Env, jobs []job) (map[job]outcome, error) {
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(b.weight(), a.weight()) })
	var mu sync.Mutex
	outcomes := map[job]outcome{}
	var pool errgroup.Group // with no context, since one job's failure should not cost the others' figures
	pool.SetLimit(min(runtime.NumCPU(), maxJobs))
	for _, j := range jobs {
		pool.Go(func() error {
			o, err := j.delegate(ctx)
			if err != nil {
				return err
			}
			env.Log.Printf("%v: %v, and %d other false reports (%.0f s of CPU)", j, o.Figure, o.StrayReports, o.cost.Seconds())
			mu.Lock()
			defer mu.Unlock()
			outcomes[j] = o
			return nil
		})
	}
	return outcomes, pool.Wait()
}

func tabulate(outcomes map[job]outcome, quick bool) race.Table {
	table := race.Table{Title: "Virtual time", Sides: sideNames, Notes: []string{fmt.Sprintf(
		"Times are medians, but for the start and the loss of power, which run once. "+
			"The short timers are %.2f of the default probe and gossip timers at 100 members, and %.2f at 1,000.",
		membership.Haste(small), membership.Haste(large))}}
	for i, s := range scenarios {
		var ours []float64
		for _, e := range s.entries {
			figures := make([][]membership.Figure, len(sideNames))
			for side := range e.last + 1 {
				if o, ran := outcomes[job{i, e.members, side, quick}]; ran {
					figures[side] = []membership.Figure{o.Figure}
				}
			}
			if figures[swimd] != nil {
				table.Rows = append(table.Rows, membership.Fill([]race.Row{s.rowAt(e.members, quick)}, figures)...)
				ours = append(ours, figures[swimd][0].Value)
			}
		}
		if s.name == "idle" && len(ours) == len(s.entries) {
			table.Rows = append(table.Rows, race.Row{
				Name: "idle bytes: the highest of these sizes over the lowest", Unit: race.Percent,
				Values: []float64{100 * (slices.Max(ours)/slices.Min(ours) - 1)}, Target: race.AtMost(15),
			})
		}
	}
	stray := make([]float64, len(sideNames))
	for j, o := range outcomes {
		stray[j.Side] += float64(o.StrayReports)
	}
	table.Rows = append(table.Rows, race.Row{Name: "false reports of failure at any other time", Values: stray, Target: race.AtMost(0)})
	return table
}
