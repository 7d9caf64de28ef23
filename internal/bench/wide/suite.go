//go:build linux

package wide

import (
	"context"
	"fmt"
	"slices"

	"github.com/swimd/swimd/internal/bench/race"
)

// mostGrowth is what ten times the members may cost: ten times, and a
// little for the caches that the larger catalog no longer fits in.
const mostGrowth = 12

// scenario is a set of operations that share an agent.
type scenario struct {
	name       string
	operations func(*site) ([]operation, error)
}

var scenarios = []scenario{
	{"command", commands},
	{"watch", watches},
	{"keys", keyCommands},
	{"upkeep", upkeep},
	{"client", clientCalls},
	{"tcp", requestsOverTCP},
	{"socket", requestsOverSocket},
	{"udp-dns", queriesOverUDP},
	{"tcp-dns", queriesOverTCP},
	{"page", pageLoads},
	{"browser", inBrowser},
	{"bridge", bridgedPool},
	{"subscribers", subscribers},
	{"values", sharedValues},
	{"groups", consumerGroups},
	{"reload", reloads},
	{"join", joins},
	{"restart", restarts},
}

// Suite times every interface at three sizes.
func Suite() race.Suite {
	suite := race.Suite{Name: "wide", About: "every feature through every interface, at 10, 500 and 5,000 members", Run: run}
	for _, s := range scenarios {
		suite.Scenarios = append(suite.Scenarios, s.name)
	}
	return suite
}

func run(ctx context.Context, env *race.Env) (race.Table, error) {
	sizes := race.Pick(env, []int{5000, 500, 10}, []int{100, 10, 5})
	table := race.Table{Title: "Every interface, as the cluster grows", Notes: []string{
		"The first three columns are the mean CPU time of one operation: the agent's, with the caller's for a command, the Go client or the browser. " +
			"The fourth is the median time that the caller waited. The ratio is that of the first two columns.",
	}}
	for _, size := range sizes {
		table.Sides = append(table.Sides, race.Count.Format(float64(size))+" members")
	}
	table.Sides = append(table.Sides, "waited, at "+race.Count.Format(float64(sizes[0])))
	binary, err := env.Swimd(ctx)
	if err != nil {
		return table, err
	}
	var parts []race.Part
	for _, s := range scenarios {
		parts = append(parts, race.PartOf(func(ctx context.Context) ([]race.Row, error) {
			var bySize [][]cost
			for _, size := range sizes {
				costs, err := s.measure(ctx, env, binary, size)
				if err != nil {
					return nil, fmt.Errorf("at %d members: %w", size, err)
				}
				bySize = append(bySize, costs)
			}
			return rows(bySize), nil
		}, s.name))
	}
	table.Rows, err = env.RunParts(ctx, parts...)
	return table, err
}

func (s scenario) measure(ctx context.Context, env *race.Env, binary string, size int) ([]cost, error) {
	site, err := newSite(ctx, env, binary, size)
	defer site.close()
	if err != nil {
		return nil, err
	}
	operations, err := s.operations(site)
	if err != nil {
		return nil, err
	}
	costs := make([]cost, len(operations))
	for i, op := range operations {
		if costs[i], err = site.time(op); err != nil {
			return nil, fmt.Errorf("%s: %w", op.name, err)
		}
	}
	if site.alone {
		return costs, nil
	}
	return costs, site.awaitMembers(site.agent) // else the figures are of some other cluster
}

// rows takes each size's costs, the largest size first.
func rows(bySize [][]cost) (rows []race.Row) {
	for i, largest := range bySize[0] {
		var cpu []float64
		for _, costs := range bySize {
			cpu = append(cpu, costs[i].cpu.Seconds())
		}
		rows = append(rows, race.Row{
			Name: largest.name, Unit: race.Seconds, RatioSuffix: "×", Target: race.Share(mostGrowth),
			Values: slices.Concat(cpu, []float64{largest.waited.Seconds()}),
		})
	}
	return rows
}
