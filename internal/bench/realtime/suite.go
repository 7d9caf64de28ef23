//go:build linux

package realtime

import (
	"context"
	"fmt"
	"sync"

	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/bench/race"
)

// Suite is the race on real processes.
func Suite() race.Suite {
	suite := race.Suite{Name: "real", About: "real agents beside Serf; needs root, ip and nft", Run: run}
	for _, s := range scenarios(fullPlan) {
		suite.Scenarios = append(suite.Scenarios, s.name)
	}
	return suite
}

// run takes all sides through each scenario together, each on a network of its own.
func run(ctx context.Context, env *race.Env) (race.Table, error) {
	p := race.Pick(env, fullPlan, quickPlan)
	haste := membership.Haste(p.members)
	table := race.Table{
		Title: fmt.Sprintf("%d real agents", p.members),
		Sides: []string{"swimd", "Serf", "Serf, short timers"},
		Notes: []string{fmt.Sprintf("Times are medians. The short timers are %.2f of the default probe and gossip timers. %s", haste, p)},
	}
	env.Log.Print("building swimd and Serf")
	programs, err := buildPrograms(ctx, env, haste)
	if err != nil {
		return table, err
	}

	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	shared := &venue{ctx: ctx, abandon: abandon, dir: env.Dir}
	var sides []*cluster
	for i, program := range programs {
		c, err := newCluster(shared, table.Sides[i], program, p.members)
		if err != nil {
			return table, err
		}
		defer c.close()
		sides = append(sides, c)
	}

	env.Log.Print("starting the agents")
	together(sides, func(c *cluster) []membership.Figure { c.form(p.startup); return nil })
	for _, s := range scenarios(p) {
		if env.Wants(s.name) && ctx.Err() == nil {
			figures := together(sides, func(c *cluster) []membership.Figure { return c.play(s, env) })
			if ctx.Err() == nil {
				table.Rows = append(table.Rows, membership.Fill(s.rows, figures)...)
			}
		}
	}
	if ctx.Err() == nil {
		table.Rows = append(table.Rows, membership.Fill(closingRows, together(sides, closingFigures))...)
	}
	return table, context.Cause(ctx)
}

func buildPrograms(ctx context.Context, env *race.Env, haste float64) ([]program, error) {
	binary, err := env.Swimd(ctx)
	if err != nil {
		return nil, err
	}
	standard, hasty, err := buildSerf(ctx, env.Dir, haste)
	return []program{swimd{binary}, standard, hasty}, err
}

func together(sides []*cluster, f func(*cluster) []membership.Figure) [][]membership.Figure {
	figures := make([][]membership.Figure, len(sides))
	var running sync.WaitGroup
	for i, c := range sides {
		running.Go(func() { figures[i] = f(c) })
	}
	running.Wait()
	return figures
}

// play runs a scenario, and leaves the cluster whole for the next.
func (c *cluster) play(s scenario, env *race.Env) []membership.Figure {
	figures := s.run(c)
	c.recover()
	stray := c.Board.FalseReports()
	c.strayReports += stray
	env.Log.Printf("%s, %s: %v, and %d other false reports", s.name, c.side, figures, stray)
	return figures
}
