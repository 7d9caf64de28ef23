//go:build linux

package shared

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/wait"
)

// fault is a way for the victim's instance to be lost.
type fault struct {
	name   string
	strike func(*trial) error
	// reported says that it makes a member fail, and raced that NATS goes through it too.
	reported, raced bool
	fullLog         bool
}

func killInstance(t *trial) error { close(t.dead); return nil }

func killServer(t *trial) error { return t.servers()[victim].Process.Kill() }

func cutHost(t *trial) error {
	f := t.broker.(swimdBroker)
	_, err := f.Cut(f.Agents[victim])
	return err
}

// recovery is the seconds until every key is handled again, from the fault and from its first report.
type recovery struct{ sinceFault, sinceReport float64 }

// takeover runs NATS's trials beside swimd's, since they do nothing but wait for its ack timeout.
func (b *bench) takeover(ctx context.Context) (rows []race.Row, _ error) {
	faults := []fault{
		{name: "an instance dies", strike: killInstance, raced: true},
		{name: "its server gets SIGKILL", strike: killServer, reported: true, raced: true},
		{name: "its host is cut off", strike: cutHost, reported: true},
		{name: "SIGKILL, with a log of " + race.Bytes.Format(float64(b.logBytes)), strike: killServer, reported: true, fullLog: true},
	}
	group, ctx := errgroup.WithContext(ctx)
	ours, theirs := make([][2][]float64, len(faults)), make([]recovery, len(faults))
	for i, f := range faults {
		if f.reported, theirs[i].sinceFault = false, race.None; f.raced {
			group.Go(func() (err error) { theirs[i], err = b.recover(ctx, b.startNATS, f); return err })
		}
	}
	group.Go(func() error {
		for i, f := range faults {
			for len(ours[i][0]) == 0 || len(ours[i][0]) < b.takeovers && !f.fullLog {
				r, err := b.recover(ctx, b.startSwimd, f)
				if err != nil {
					return fmt.Errorf("%s: %w", f.name, err)
				}
				ours[i] = [2][]float64{append(ours[i][0], r.sinceFault), append(ours[i][1], r.sinceReport)}
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, f := range faults {
		rows = append(rows, versus(natsSide, "takeover: "+f.name, race.Seconds, measure.Median(ours[i][0]), theirs[i].sinceFault, race.AtMost(1)))
		if f.reported {
			rows[len(rows)-1].Target = race.Target{}
			rows = append(rows, race.Row{Name: "the same, from the report of the failure", Unit: race.Seconds, Values: []float64{measure.Median(ours[i][1])}, Target: race.AtMost(1)})
		}
	}
	return rows, nil
}

// recover strikes an instance that holds events, and waits until each key has had its next one.
func (b *bench) recover(ctx context.Context, start starter, f fault) (r recovery, _ error) {
	events, prepare := int64(keys), (*trial).holdEvents
	if f.fullLog {
		// Three quarters of the log are the group's backlog, which retention must not reach.
		const stored = load.PayloadSize + 8
		events, prepare = b.logBytes*3/4/stored/keys*keys, func(t *trial) error { return t.holdBacklog(b.logBytes / 2) }
	}
	err := try(ctx, start, keys, events, func(t *trial) error {
		reports := make(chan time.Time, replicas)
		if f.reported {
			t.watchFailures(reports)
		}
		if err := prepare(t); err != nil {
			return err
		}
		handled, struck := t.expect(func(had int64) int64 { return min(had+1, t.perKey()) }), time.Now()
		if err := f.strike(t); err != nil {
			return err
		}
		if err := t.await(handled); err != nil {
			return err
		}
		end := time.Now()
		if r.sinceFault = end.Sub(struck).Seconds(); !f.reported {
			return nil
		}
		select {
		case report := <-reports:
			if report.Before(struck) {
				return errors.New("a member was reported failed before the fault")
			}
			r.sinceReport = max(end.Sub(report), 0).Seconds()
			return nil
		case <-t.ctx.Done():
			return fmt.Errorf("no survivor reported the failure: %w", context.Cause(t.ctx))
		}
	})
	return r, err
}

// watchFailures sends the time at which each survivor first reports a member failed.
func (t *trial) watchFailures(reports chan<- time.Time) {
	for _, a := range t.broker.(swimdBroker).Agents[:victim] {
		go a.Follow(t.ctx, client.FeedFilter{Kinds: []string{"member"}}, func(line api.Line) error { //nolint:errcheck // it shows as a report that never comes
			if line.Type != api.MemberFailed {
				return nil
			}
			reports <- time.Now()
			return errors.New("one report is enough")
		}, nil)
	}
}

// holdEvents publishes one event of each key, and leaves the victim holding its share.
func (t *trial) holdEvents() error {
	if err := t.awaitInstances(); err != nil {
		return err
	}
	t.hanging.Store(true)
	if err := t.publishAll(); err != nil {
		return err
	}
	return t.awaitHang()
}

// holdBacklog publishes this many bytes on another topic and then the backlog, and has the victim hang a little way into it.
func (t *trial) holdBacklog(filler int64) error {
	const size = 128 << 10
	for range filler / size {
		if _, err := t.broker.(swimdBroker).Agents[0].Publish(t.ctx, "filler", make([]byte, size), client.PublishOptions{Acks: replicas, Retry: patience}); err != nil {
			return err
		}
	}
	if err := t.publishAll(); err != nil {
		return err
	}
	if err := t.awaitInstances(); err != nil {
		return err
	}
	t.hanging.Store(true)
	return t.awaitHang()
}

func (t *trial) awaitHang() error {
	if err := t.await(t.stuck); err != nil {
		return err
	}
	return wait.For(t.ctx, sharing)
}
