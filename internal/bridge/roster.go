package bridge

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/swim"
)

const (
	// entryOverhead is charged for each entry besides its bytes, which bounds their number too.
	entryOverhead = 128
	// sweepPause spaces out sweeps, each of which reads every member that has a deadline.
	sweepPause = time.Second
)

// roster is what one bridge reports of its pool. It does no I/O: its methods
// leave the writes that they call for in pending.
type roster struct {
	pool   string
	rules  []Rule
	timing swim.Timing
	budget int // bytes

	members map[string]listing
	// deadlines holds when a member that is gone is unlisted, and when one that
	// only the previous run has seen counts as failed.
	deadlines map[string]time.Time
	sweepAt   time.Time // zero if nothing has a deadline
	problems  map[string]error
	live      int
	doubting  bool // whether the bridge is out of touch, and so reports live members as suspect
	bytes     int
	pending   []swim.Entry
}

type listing struct {
	peer
	size int
}

func newRoster(pool Settings, timing swim.Timing, budget int) *roster {
	return &roster{
		pool: pool.Name, rules: pool.Rules, timing: timing, budget: budget,
		members: map[string]listing{}, deadlines: map[string]time.Time{}, problems: map[string]error{},
	}
}

// put takes in the pool's word on a member.
func (r *roster) put(p peer, now time.Time) {
	switch old, listed := r.members[p.Name]; {
	case p.Status == swim.Alive:
		r.list(p, time.Time{})
	case p.Status == swim.Removed, !listed && r.problems[p.Name] != nil:
		r.unlist(p.Name)
	case listed && old.Status == p.Status:
		r.list(p, r.deadlines[p.Name])
	case p.Status == swim.Failed:
		r.list(p, now.Add(r.timing.KeepFailed))
	default:
		r.list(p, now.Add(r.timing.KeepLeft))
	}
}

// list reports a member, until its deadline unless that is zero.
func (r *roster) list(p peer, deadline time.Time) {
	specs, problem := instances(r.rules, p.Tags)
	report := catalog.Bridged{Name: p.Name, Addr: p.Addr, Tags: p.Tags, Status: p.Status, Instances: specs}
	if r.doubting && p.Status == swim.Alive {
		report.Status = swim.Suspect
	}
	entry := catalog.BridgedEntry(r.pool, report)
	size := len(entry.Key) + len(entry.Value) + entryOverhead
	if err := r.admit(p, size); err != nil {
		r.unlist(p.Name)
		problem = err
	} else {
		r.forget(p.Name)
		r.members[p.Name], r.bytes, r.pending = listing{p, size}, r.bytes+size, append(r.pending, entry)
		if p.Status == swim.Alive {
			r.live++
		}
		if !deadline.IsZero() {
			r.deadlines[p.Name] = deadline
			r.sweepBy(deadline)
		}
	}
	if problem != nil && p.Status == swim.Alive {
		r.problems[p.Name] = problem
	}
}

// doubt starts or ends reporting every live member as suspect.
func (r *roster) doubt(doubting bool) {
	if doubting == r.doubting {
		return
	}
	r.doubting = doubting
	for _, m := range slices.Collect(maps.Values(r.members)) {
		if m.Status == swim.Alive {
			r.list(m.peer, r.deadlines[m.Name])
		}
	}
}

// admit says why a member cannot be listed. Those that are gone make room for a live one.
func (r *roster) admit(p peer, size int) error {
	if err := catalog.CheckAddress(p.Addr.Addr()); err != nil {
		return err
	}
	total := func() int { return r.bytes - r.members[p.Name].size + size }
	for total() > r.budget && len(r.members) > r.live {
		r.evictOldest()
	}
	if len(r.members)-r.live >= swim.MaxGone {
		r.evictOldest()
	}
	if total() > r.budget {
		return fmt.Errorf("the pool would take %d bytes of this agent's record, and the limit is %d", total(), r.budget)
	}
	return nil
}

// evictOldest unlists an eighth of the members that are gone, so that the sort is rare.
func (r *roster) evictOldest() {
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(r.deadlines)), func(name string) bool { return r.members[name].Status == swim.Alive })
	slices.SortFunc(gone, func(a, b string) int { return r.deadlines[a].Compare(r.deadlines[b]) })
	for _, name := range gone[:(len(gone)+7)/8] {
		r.unlist(name)
	}
}

func (r *roster) unlist(name string) {
	if _, listed := r.members[name]; listed {
		r.pending = append(r.pending, catalog.BridgedRemoval(r.pool, name))
	}
	r.forget(name)
}

func (r *roster) forget(name string) {
	if old, listed := r.members[name]; listed && old.Status == swim.Alive {
		r.live--
	}
	r.bytes -= r.members[name].size
	delete(r.members, name)
	delete(r.deadlines, name)
	delete(r.problems, name)
}

func (r *roster) sweepBy(t time.Time) {
	if r.sweepAt.IsZero() || t.Before(r.sweepAt) {
		r.sweepAt = t
	}
}

// sweep acts on the deadlines that have passed.
func (r *roster) sweep(now time.Time) {
	if r.sweepAt.IsZero() || now.Before(r.sweepAt) {
		return
	}
	r.sweepAt = time.Time{}
	for name, deadline := range r.deadlines {
		switch p := r.members[name].peer; {
		case deadline.After(now):
			r.sweepBy(now.Add(max(deadline.Sub(now), sweepPause)))
		case p.Status == swim.Alive:
			p.Status = swim.Failed
			r.put(p, now)
		default:
			r.unlist(name)
		}
	}
}

func (r *roster) takeWrites() []swim.Entry {
	writes := r.pending
	r.pending = nil
	return writes
}

// contacts returns the addresses of up to limit live members.
func (r *roster) contacts(limit int) []netip.AddrPort {
	var addrs []netip.AddrPort
	for _, m := range r.members {
		if len(addrs) == limit {
			break
		}
		if m.Status == swim.Alive {
			addrs = append(addrs, m.Addr)
		}
	}
	return addrs
}

// problem describes the live members that are not served as their tags ask, or is empty.
func (r *roster) problem() string {
	if len(r.problems) == 0 {
		return ""
	}
	name := slices.Min(slices.Collect(maps.Keys(r.problems)))
	return fmt.Sprintf("cannot serve every member as its rules ask (%d affected); for example %.64q: %v", len(r.problems), name, r.problems[name])
}
