//go:build linux

package discovery

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

// The columns of the table.
const (
	swimdSide = iota
	bareSide
	dnsmasqSide
	smallSide
)

// What follows a ratio to the sides that are not peers.
const (
	ofBare  = " of the fixed answer's"
	ofSmall = " of the small catalog's"
)

// The server under test and its load have a core each.
var (
	onServerCore = []string{"taskset", "-c", "0"}
	onClientCore = []string{"taskset", "-c", "1"}
)

type scenario struct {
	name string
	run  func(*bench) ([]race.Row, error)
}

// Suite is the race on DNS, HTTP lookups and the catalog.
func Suite() race.Suite {
	return newSuite("dns", "answering for services; needs root, two cores, ip, nft, dnsperf, wrk and dnsmasq",
		[]scenario{{"srv", (*bench).srv}, {"srv-busy", (*bench).busySRV}, {"http", (*bench).http}, {"change", (*bench).change}},
		func(b *bench) race.Table {
			return race.Table{
				Title: "Answering for services",
				Sides: []string{"swimd", "fixed answer", "dnsmasq", "swimd, small catalog"},
				Notes: []string{fmt.Sprintf("Loads are medians of %d rounds of %v, the sides taking turns, with the server and the load on a core each. "+
					"The fixed answer is swimd's own, sent by a Go program that does nothing else.", b.rounds, roundLength)},
			}
		})
}

func newSuite(name, about string, scenarios []scenario, emptyTable func(*bench) race.Table) race.Suite {
	suite := race.Suite{Name: name, About: about, Run: func(ctx context.Context, env *race.Env) (race.Table, error) {
		b := &bench{Env: env, ctx: ctx, bare: filepath.Join(env.Dir, "bare"), rounds: race.Pick(env, 7, 1)}
		return b.run(scenarios, emptyTable(b))
	}}
	for _, s := range scenarios {
		suite.Scenarios = append(suite.Scenarios, s.name)
	}
	return suite
}

// bench is one run of the suite.
type bench struct {
	*race.Env
	ctx         context.Context
	swimd, bare string // the programs' paths
	rounds      int
}

func (b *bench) run(scenarios []scenario, table race.Table) (_ race.Table, err error) {
	if b.swimd, err = b.Swimd(b.ctx); err != nil {
		return table, err
	}
	if err := measure.Build(b.ctx, ".", "./internal/bench/discovery/bare", b.bare); err != nil {
		return table, err
	}
	var parts []race.Part
	for _, s := range scenarios {
		parts = append(parts, race.PartOf(func(context.Context) ([]race.Row, error) { return s.run(b) }, s.name))
	}
	table.Rows, err = b.RunParts(b.ctx, parts...)
	return table, err
}

// startFleet starts n agents, the first under wrapper.
func (b *bench) startFleet(n int, wrapper ...string) (*fleet.Fleet, error) {
	dir, err := os.MkdirTemp(b.Dir, "")
	if err != nil {
		return nil, err
	}
	return fleet.Start(b.ctx, b.swimd, dir, n, wrapper...)
}

// startServer runs a peer beside a fleet's first agent, and on the same core.
func startServer(f *fleet.Fleet, line ...string) (*testbed.Process, error) {
	cmd := exec.Command(onServerCore[0], append(onServerCore[1:], line...)...)
	cmd.Stderr = os.Stderr
	return f.Agents[0].Host.Start(cmd)
}

func (b *bench) writeFile(name string, content []byte) (string, error) {
	path := filepath.Join(b.Dir, name)
	return path, os.WriteFile(path, content, 0o600)
}

func serviceName(i int) string { return fmt.Sprintf("svc%05d", i) }

// instances returns one instance each of n services, from the first'th on.
func instances(first, n int) []fleet.Instance {
	list := make([]fleet.Instance, n)
	for i := range list {
		name := serviceName(first + i)
		list[i] = fleet.Instance{ID: name, Service: name, Port: 8080, Weight: 100}
	}
	return list
}

// versus returns the values of a row in which swimd meets one other side.
func versus(ours float64, side int, theirs float64) []float64 {
	values := []float64{ours, race.None, race.None, race.None}
	values[side] = theirs
	return values
}
