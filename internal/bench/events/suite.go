//go:build linux

package events

import (
	"context"
	"fmt"
	"time"

	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/race"
)

// The columns of the table.
const (
	swimdSide = iota
	serfSide
	natsSide
)

// plan says how much of everything a run does.
type plan struct {
	members, singles, burst int
	// startup spreads the starts, so that the members' timers are out of step as they are in service.
	startup, idle, partition time.Duration
	// patience is how long stragglers are waited for. It covers two of Serf's 30 s syncs.
	patience time.Duration
	// load is how long the sustained and the crowded scenarios publish.
	load        time.Duration
	subscribers int
	logBytes    int
}

var (
	fullPlan = plan{
		members: 32, singles: 11, burst: 2000, startup: 8 * time.Second, idle: 15 * time.Second, partition: 45 * time.Second,
		patience: 65 * time.Second, load: 5 * time.Second, subscribers: 1000, logBytes: 256 << 20,
	}
	quickPlan = plan{
		members: 8, singles: 2, burst: 200, startup: time.Second, idle: time.Second, partition: 6 * time.Second,
		patience: 4 * time.Second, load: time.Second, subscribers: 100, logBytes: 8 << 20,
	}
)

// bench is one run of the suite.
type bench struct {
	*race.Env
	plan
	swimd string
}

// Suite is the race of published events.
func Suite() race.Suite {
	return race.Suite{
		Name: "events", About: "published events beside Serf and NATS; needs root, ip, nft and nats-server",
		Scenarios: []string{"one", "burst", "heal", "sustained", "subscribers", "resume"}, Run: run,
	}
}

func run(ctx context.Context, env *race.Env) (table race.Table, err error) {
	b := &bench{Env: env, plan: race.Pick(env, fullPlan, quickPlan)}
	table = race.Table{Title: "Published events", Sides: []string{"swimd", "Serf", "NATS JetStream"}, Notes: []string{fmt.Sprintf(
		"Payloads are %d bytes. One event's time is the median of %d trials; the other rows are one trial each.", load.PayloadSize, b.singles)}}
	if b.swimd, err = env.Swimd(ctx); err != nil {
		return table, err
	}
	table.Rows, err = env.RunParts(ctx, race.PartOf(b.spread, "one", "burst", "heal"), race.PartOf(b.sustained, "sustained"),
		b.alone("subscribers", b.crowd), b.alone("resume", b.resume))
	return table, err
}
