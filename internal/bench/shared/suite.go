//go:build linux

package shared

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
)

// The columns of the table.
const (
	swimdSide = iota
	etcdSide
	natsSide
)

const (
	replicas = 3
	// keys is how many the reads, the writes and the groups go over.
	keys = 1000
	// patience only decides how soon a scenario that is stuck fails.
	patience = 5 * time.Minute
)

// plan says how much of everything a run does.
type plan struct {
	// The sides take turns in rounds of reads and writes.
	rounds int
	round  time.Duration

	members, singles int
	storeBytes       int

	// events go through a group over all keys, and hotEvents with one. paced is how long a steady rate is kept up.
	events, hotEvents int64
	paced             time.Duration

	takeovers int
	logBytes  int64
	// ackWait is NATS's. Zero leaves it at its default.
	ackWait time.Duration
}

var (
	fullPlan = plan{
		rounds: 5, round: 600 * time.Millisecond, members: 32, singles: 41, storeBytes: api.MaxValuesBytes,
		events: 200_000, hotEvents: 2000, paced: 3 * time.Second, takeovers: 3, logBytes: 256 << 20,
	}
	quickPlan = plan{
		rounds: 1, round: 200 * time.Millisecond, members: 8, singles: 3, storeBytes: 2 << 20,
		events: 10_000, hotEvents: 50, paced: 300 * time.Millisecond, takeovers: 1, logBytes: 32 << 20, ackWait: 3 * time.Second,
	}
)

// bench is one run of the suite.
type bench struct {
	*race.Env
	plan
	swimd string
}

// Suite is the race of shared values and consumer groups.
func Suite() race.Suite {
	return race.Suite{
		Name: "shared", About: "shared values beside etcd, and consumer groups beside NATS; needs root, ip, nft, etcd and nats-server",
		Scenarios: []string{"read", "write", "catch-up", "visible", "backlog", "live", "hot", "delay", "takeover"}, Run: run,
	}
}

func run(ctx context.Context, env *race.Env) (table race.Table, err error) {
	b := &bench{Env: env, plan: race.Pick(env, fullPlan, quickPlan)}
	table = race.Table{Title: "Shared values and consumer groups", Sides: []string{"swimd", "etcd", "NATS JetStream"}, Notes: b.notes()}
	if err := findPeers(); err != nil {
		return table, err
	}
	if b.swimd, err = env.Swimd(ctx); err != nil {
		return table, err
	}
	table.Rows, err = env.RunParts(ctx,
		part(b.requests, "read", "write"), part(b.catchUp, "catch-up"), part(b.visible, "visible"),
		part(b.backlog, "backlog"), part(b.live, "live"), part(b.hot, "hot"), part(b.delay, "delay"), part(b.takeover, "takeover"))
	return table, err
}

// part fails once patience has run out.
func part(run func(context.Context) ([]race.Row, error), scenarios ...string) race.Part {
	return race.PartOf(func(ctx context.Context) ([]race.Row, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return run(ctx)
	}, scenarios...)
}

func (b *bench) notes() []string {
	return []string{
		fmt.Sprintf("Values and payloads are %d bytes, but for the full store's. Reads and writes are the median of %d rounds, a visible write of %d trials, "+
			"and swimd's takeovers of %d, but for that with a full log. Other rows are one trial. CPU time is that of all three servers.", load.PayloadSize, b.rounds, b.singles, b.takeovers),
		"etcd promises more. Its writes have one order, and are on two disks when acknowledged; swimd's are on one, and may conflict. " +
			"Its linearizable reads see every acknowledged write; its serializable reads, like swimd's, see the local copy.",
		"swimd's groups promise more. A key's next event waits until the last one's ack is synced to disk. " +
			"NATS's queue group keeps no order for a key, and its acks are neither awaited nor synced. It keeps the hot key in order, with one event in flight.",
	}
}

func findPeers() error {
	_, err := load.FindNATS()
	if _, missing := exec.LookPath("etcd"); missing != nil {
		return errors.Join(err, errors.New("etcd is not in PATH: install the package etcd-server"))
	}
	return err
}

// newDir returns an empty folder for a cluster's files.
func (b *bench) newDir() (string, error) { return os.MkdirTemp(b.Dir, "") }

// versus makes a row of swimd's figure and one peer's.
func versus(peer int, name string, unit race.Unit, ours, theirs float64, target race.Target) race.Row {
	row := race.Row{Name: name, Unit: unit, Values: []float64{ours, race.None, race.None}, Against: peer, Target: target}
	row.Values[peer] = theirs
	return row
}

// cost is how fast some work went, and the seconds of the servers' CPU time for each operation.
type cost struct{ rate, cpu float64 }

// charge does some work, which returns how many operations it made, and how long they took.
func charge(servers []*testbed.Process, work func() (int64, time.Duration, error)) (cost, error) {
	before, err := cpuTime(servers)
	if err != nil {
		return cost{}, err
	}
	count, took, err := work()
	if err != nil {
		return cost{}, err
	}
	after, err := cpuTime(servers)
	return cost{float64(count) / took.Seconds(), (after - before).Seconds() / float64(count)}, err
}

func cpuTime(servers []*testbed.Process) (total time.Duration, _ error) {
	for _, server := range servers {
		used, err := measure.CPUTime(server.Pid)
		if err != nil {
			return 0, err
		}
		total += used
	}
	return total, nil
}

func costRows(peer int, name string, ours, theirs cost, target race.Target) []race.Row {
	return []race.Row{
		versus(peer, name, race.PerSecond, ours.rate, theirs.rate, target),
		versus(peer, name+": CPU for each", race.Seconds, ours.cpu, theirs.cpu, race.Target{}),
	}
}
