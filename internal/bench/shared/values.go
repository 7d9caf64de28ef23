//go:build linux

package shared

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
)

const (
	// clients is how many requests are in flight, where there are many.
	clients = 64
	// storedSize is that of the values in a full store.
	storedSize = 1024
)

// contestant is a store, and what kvload is to do to it.
type contestant struct {
	*store
	flags []string
}

func (s *store) doing(job string, clients int, flags ...string) contestant {
	return contestant{s, append(flags, "-job", job, "-clients", fmt.Sprint(clients))}
}

func (b *bench) requests(ctx context.Context) (rows []race.Row, _ error) {
	err := b.withStores(ctx, func(ours, theirs *store) error {
		for _, s := range []*store{ours, theirs} {
			if err := s.fill(ctx, keys, load.PayloadSize); err != nil {
				return err
			}
		}
		if b.Wants("read") {
			c, err := b.takeTurns(ctx, ours.doing("get", clients), theirs.doing("get", clients, "-linearizable"), theirs.doing("get", clients), ours.doing("get", clients, "-go-client"))
			if err != nil {
				return err
			}
			name := fmt.Sprintf("reads by %d clients", clients)
			rows = slices.Concat(
				costRows(etcdSide, name+", etcd's linearizable", c[0], c[1], race.Times(3)),
				costRows(etcdSide, name+", etcd's serializable", c[0], c[2], race.Times(3)),
				costRows(etcdSide, name+", etcd's linearizable, through swimd's Go client", c[3], c[1], race.Target{})[:1])
		}
		if b.Wants("write") {
			c, err := b.takeTurns(ctx, ours.doing("put", 1), theirs.doing("put", 1), ours.doing("put", clients), theirs.doing("put", clients), ours.doing("put", clients, "-go-client"))
			if err != nil {
				return err
			}
			rows = slices.Concat(rows,
				costRows(etcdSide, "durable writes by 1 client", c[0], c[1], race.Times(2)),
				costRows(etcdSide, fmt.Sprintf("durable writes by %d clients", clients), c[2], c[3], race.Times(2)),
				costRows(etcdSide, fmt.Sprintf("durable writes by %d clients, through swimd's Go client", clients), c[4], c[3], race.Target{})[:1])
		}
		return nil
	})
	return rows, err
}

// fill writes each key once, and returns once every server has them all.
func (s *store) fill(ctx context.Context, keys, size int) error {
	_, _, err := s.ask(ctx, append(s.doing("fill", clients).flags, "-keys", fmt.Sprint(keys), "-size", fmt.Sprint(size))...)
	return err
}

// takeTurns returns each contestant's median over the rounds.
func (b *bench) takeTurns(ctx context.Context, contestants ...contestant) (medians []cost, _ error) {
	rates, cpus := make([][]float64, len(contestants)), make([][]float64, len(contestants))
	flags := []string{"-keys", fmt.Sprint(keys), "-size", fmt.Sprint(load.PayloadSize), "-for", b.round.String()}
	for range b.rounds {
		for i, c := range contestants {
			round, err := charge(c.servers, func() (int64, time.Duration, error) { return c.ask(ctx, slices.Concat(c.flags, flags)...) })
			if err != nil {
				return nil, err
			}
			rates[i], cpus[i] = append(rates[i], round.rate), append(cpus[i], round.cpu)
		}
	}
	for i := range contestants {
		medians = append(medians, cost{measure.Median(rates[i]), measure.Median(cpus[i])})
	}
	return medians, nil
}

// catchUp times a fourth server from its start until it has all of a full store.
func (b *bench) catchUp(ctx context.Context) (rows []race.Row, _ error) {
	stored := b.storeBytes/storedSize - 1 // kvload adds a marker
	err := b.withStores(ctx, func(ours, theirs *store) error {
		var seconds [2]float64
		for side, s := range []*store{ours, theirs} {
			err := s.fill(ctx, stored, storedSize)
			if err == nil && side == etcdSide {
				_, _, err = s.ask(ctx, "-job", "admit", "-peer", s.peerURL(replicas))
			}
			start := time.Now()
			if err == nil {
				err = s.grow(ctx)
			}
			if err != nil {
				return err
			}
			newcomer := *s
			newcomer.sockets = s.sockets[replicas:]
			if _, _, err := newcomer.ask(ctx, "-job", "await", "-keys", fmt.Sprint(stored)); err != nil {
				return err
			}
			seconds[side] = time.Since(start).Seconds()
			for _, server := range s.servers {
				server.Kill() // or the other side would share the machine with its checkpoints
			}
		}
		name := fmt.Sprintf("a new member starts, and has a store of %s in %s keys", race.Bytes.Format(float64(b.storeBytes)), race.Count.Format(float64(stored)))
		rows = []race.Row{versus(etcdSide, name, race.Seconds, seconds[swimdSide], seconds[etcdSide], race.Target{})}
		return nil
	})
	return rows, err
}
