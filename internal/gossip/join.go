package gossip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

const (
	// maxSeedErrors bounds the failures remembered, of what may be thousands of seeds.
	maxSeedErrors = 16
	// joinTimeout bounds a Join, which may have to wait out a stalled holder of our name.
	joinTimeout = 45 * time.Second
)

// seeds is what the protocol's goroutine knows of joining.
type seeds struct {
	names      []string
	resolving  bool
	unresolved []error
	// isSeed says that this agent is one of its own seeds, or has none: nobody else need exist.
	isSeed bool
	// failures and streamErrors hold the latest of each for an address.
	failures, streamErrors recentErrors
	joins                  []*join
}

type addrError struct {
	addr netip.AddrPort
	err  error
}

type recentErrors []addrError

func (r recentErrors) get(addr netip.AddrPort) error {
	if i := slices.IndexFunc(r, func(e addrError) bool { return e.addr == addr }); i >= 0 {
		return r[i].err
	}
	return nil
}

// set replaces an address's error, or with nil removes it.
func (r *recentErrors) set(addr netip.AddrPort, err error) {
	*r = slices.DeleteFunc(*r, func(e addrError) bool { return e.addr == addr })
	if err != nil {
		*r = append((*r)[max(len(*r)-maxSeedErrors+1, 0):], addrError{addr, err})
	}
}

func (s *seeds) streamFailed(addr netip.AddrPort, err error) { s.streamErrors.set(addr, err) }

// join is a call of Join that is waiting for its answer.
type join struct {
	waiting  []netip.AddrPort
	failures []error
	welcomed bool
	result   chan error
}

// SetSeeds replaces the seeds, and tries them.
func (d *Driver) SetSeeds(names []string) {
	d.call(func() {
		d.seeds.names, d.seeds.failures = names, nil
		d.resolveSeeds()
	})
}

// resolveSeeds looks the seeds up afresh for each pass, off the protocol's goroutine.
func (d *Driver) resolveSeeds() {
	s := &d.seeds
	if s.resolving {
		return
	}
	s.resolving = true
	go func(names []string) {
		addrs, failures := resolve(context.Background(), names)
		d.postInput(func(detector *swim.Detector) {
			if len(failures) > len(s.unresolved) && detector.Table().Live() == 1 {
				d.config.Log.Warn("cannot join yet, and will keep trying", "err", failures[0])
			}
			s.resolving, s.unresolved = false, failures[:min(len(failures), maxSeedErrors)]
			s.isSeed = s.isSeed || len(names) == 0 || slices.Contains(addrs, d.addr)
			detector.GreetSeeds(addrs, len(failures) > 0)
			d.syncedIfFirst()
		})
	}(s.names)
}

// syncedIfFirst trusts the view of a seed that has tried everyone else in vain: some agent must be the first.
func (d *Driver) syncedIfFirst() {
	if d.seeds.isSeed && !d.node.Joining() {
		d.markSynced()
	}
}

func (d *Driver) greeted(addr netip.AddrPort, outcome swim.Outcome) {
	s := &d.seeds
	err := d.explain(addr, outcome)
	s.streamErrors.set(addr, nil)
	if outcome == swim.Myself {
		s.isSeed = true
	} else {
		if before := s.failures.get(addr); err != nil && d.node.Table().Live() == 1 && len(s.failures) < maxSeedErrors && fmt.Sprint(before) != err.Error() {
			d.config.Log.Warn("cannot join yet, and will keep trying", "err", err)
		}
		s.failures.set(addr, err)
	}
	s.joins = slices.DeleteFunc(s.joins, func(j *join) bool { return j.greeted(addr, err) })
	if outcome != swim.Welcomed {
		d.syncedIfFirst()
	}
}

// greeted takes note of an outcome, and reports whether the join has failed for good.
func (j *join) greeted(addr netip.AddrPort, err error) bool {
	i := slices.Index(j.waiting, addr)
	if i < 0 {
		return false
	}
	j.waiting = slices.Delete(j.waiting, i, i+1)
	if err == nil {
		j.welcomed = true
	} else {
		j.failures = append(j.failures, err)
	}
	if len(j.waiting) > 0 || j.welcomed {
		return false
	}
	j.result <- oneLine(j.failures)
	return true
}

func (d *Driver) joined() {
	d.seeds.joins = slices.DeleteFunc(d.seeds.joins, func(j *join) bool {
		if j.welcomed {
			j.result <- nil
		}
		return j.welcomed
	})
}

func (d *Driver) explain(addr netip.AddrPort, outcome swim.Outcome) error {
	streamErr := d.seeds.streamErrors.get(addr)
	switch {
	case outcome == swim.Welcomed:
		return nil
	case outcome == swim.Myself:
		return fmt.Errorf("%s is this agent itself", addr)
	case outcome == swim.NotCalledBack:
		return fmt.Errorf("%s cannot reach this agent at its advertised address %s: set --advertise to an address that it can reach, or open UDP and TCP port %d",
			addr, d.addr, d.addr.Port())
	case errors.Is(streamErr, wire.ErrNotOurs):
		return fmt.Errorf("%s has a different key or cluster name: copy its key file, and check that its cluster is %q", addr, d.config.Cluster)
	case streamErr != nil:
		return fmt.Errorf("%s does not answer (%w): check that an agent is running there", addr, streamErr)
	}
	return fmt.Errorf("%s does not answer on UDP or TCP: check that the host is up and the port is open", addr)
}

// Join contacts seeds now. It returns nil once the table of one has been
// fetched, and otherwise an error that gives each seed's cause.
func (d *Driver) Join(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := CheckSeed(name); err != nil {
			return err
		}
	}
	addrs, failures := resolve(ctx, names)
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	j := &join{waiting: slices.Compact(addrs), failures: failures, result: make(chan error, 1)}
	if len(j.waiting) == 0 {
		return oneLine(failures)
	}
	d.postInput(func(detector *swim.Detector) {
		d.seeds.joins = append(d.seeds.joins, j)
		for _, addr := range slices.Clone(j.waiting) {
			detector.Greet(swim.Contact{Addr: addr})
		}
	})
	defer d.post(func() { d.seeds.joins = slices.DeleteFunc(d.seeds.joins, func(other *join) bool { return other == j }) })
	select {
	case err := <-j.result:
		return err
	case <-time.After(joinTimeout):
		return fmt.Errorf("a seed answered, but its member table did not arrive within %s", joinTimeout)
	case <-ctx.Done():
		return ctx.Err()
	case <-d.done:
		return cmp.Or(d.err, errStopped)
	}
}

func oneLine(errs []error) error {
	if len(errs) == 0 {
		return errors.New("no seed was given")
	}
	return errors.New(strings.ReplaceAll(errors.Join(errs[:min(len(errs), maxSeedErrors)]...).Error(), "\n", "; "))
}
