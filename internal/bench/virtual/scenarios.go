package virtual

import (
	"math"
	"time"

	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/bench/race"
)

// side indexes the table's columns.
type side int

const (
	swimd side = iota
	standard
	hasty
)

var sideNames = []string{"swimd", "memberlist", "memberlist, short timers"}

// The sizes. Targets are set at large.
const (
	tiny   = 32
	small  = 100
	large  = 1000
	utmost = 5000
)

// entry says who runs a scenario at one size: the sides up to last.
type entry struct {
	members int
	last    side
}

// scenario yields one row for each entry. Each side gets a new cluster for it.
type scenario struct {
	name    string
	row     race.Row
	entries []entry
	wan     bool
	// cold leaves it to run to start the members.
	cold bool
	run  func(*arena, job) membership.Figure
}

var (
	everyone  = []entry{{small, hasty}, {large, hasty}, {utmost, swimd}}
	defaults  = []entry{{small, hasty}, {large, standard}, {utmost, swimd}}
	storms    = []entry{{small, hasty}, {large, standard}}
	onlySwimd = []entry{{small, swimd}, {large, swimd}}
)

var scenarios = []scenario{
	{name: "crash", entries: defaults, run: crash,
		row: race.Row{Name: "a crash is known to all", Unit: race.Seconds, Target: race.Times(50), Headline: "A crash is known to all"}},
	{name: "silent", entries: everyone, run: silent,
		row: race.Row{Name: "a silent host is known to all", Unit: race.Seconds, Target: race.Times(4), Headline: "A silent host is known to all"}},
	{name: "change", entries: defaults, run: change(0),
		row: race.Row{Name: "a change reaches all", Unit: race.Seconds, Target: race.Times(20), Headline: "A change reaches all"}},
	{name: "change-loss", entries: defaults, run: change(0.1),
		row: race.Row{Name: "a change reaches all at 10% loss", Unit: race.Seconds, Target: race.Times(2)}},
	{name: "start", entries: storms, cold: true, run: start,
		row: race.Row{Name: "all start at once from 3 seeds, until all views are right", Unit: race.Seconds, Target: race.Times(3)}},
	{name: "outage", entries: storms, run: outage,
		row: race.Row{Name: "half lose power at once, until all views are right", Unit: race.Seconds, Target: race.Times(2)}},
	{name: "idle", entries: append([]entry{{tiny, hasty}}, everyone...), run: idle,
		row: race.Row{Name: "idle bytes sent by a member", Unit: race.BytesPerSecond, Target: race.Share(0.5), Headline: "Idle traffic of a member"}},
	{name: "storm", entries: []entry{{small, hasty}}, run: lossy(0.3, time.Minute),
		row: race.Row{Name: "30% loss for a minute: failures reported"}},
	{name: "starved", entries: onlySwimd, run: sick(starve),
		row: race.Row{Name: "1% starved of CPU for an hour: healthy members reported failed", Target: race.AtMost(0)}},
	{name: "lossy", entries: onlySwimd, run: sick(func(a *arena, member int) { a.loseAt(member, 0.8) }),
		row: race.Row{Name: "1% lose 80% of packets for an hour: healthy members reported failed", Target: race.AtMost(0)}},
	{name: "wan", entries: onlySwimd, wan: true, run: lossy(0.05, time.Hour),
		row: race.Row{Name: "`wan` profile, 250 ms round trips with jitter and 5% loss, an hour: failures reported", Target: race.AtMost(0)}},
	{name: "heap", entries: []entry{{utmost, swimd}}, cold: true, run: heap,
		row: race.Row{Name: "heap of one agent, with 3 instances on each member", Unit: race.Bytes, Target: race.AtMost(40 << 20)}},
}

// rowAt keeps the target and the headline only at the size that they are meant for.
func (s scenario) rowAt(members int, quick bool) race.Row {
	row := s.row
	if members != large && s.name != "heap" {
		row.Target, row.Headline = race.Target{}, ""
	}
	size := race.Count.Format(float64(scaled(members, quick))) + " members"
	if row.Name = size + ": " + row.Name; row.Headline != "" {
		row.Headline += ", " + size
	}
	return row
}

func crash(a *arena, j job) membership.Figure { return membership.Median(a.Detect(j.trials(), a.Kill)) }

func silent(a *arena, j job) membership.Figure { return membership.Median(a.Detect(j.trials(), a.Cut)) }

func change(loss float64) func(*arena, job) membership.Figure {
	return func(a *arena, j job) membership.Figure {
		a.lose(loss)
		return membership.Median(a.Spread(j.trials()))
	}
}

func start(a *arena, _ job) membership.Figure {
	a.startAtOnce()
	return a.Settle()
}

func outage(a *arena, _ job) membership.Figure {
	a.Pause()
	for range a.Board.Size() / 2 {
		a.Cut(a.Victim())
	}
	return a.Settle()
}

// idle measures over exactly one of memberlist's full syncs for each member.
// They begin after up to 30 s, and come 30 s further apart for each doubling past 32 members.
func idle(a *arena, j job) membership.Figure {
	const sync = 30 * time.Second
	if j.Side == hasty && j.Members == large {
		return a.Rate(10 * time.Second) // too slow to run until a sync, so it is let off those bytes
	}
	doublings := max(0, math.Ceil(math.Log2(float64(a.Board.Size())/32)))
	a.Wait(j.span(sync))
	return a.Rate(j.span(sync * time.Duration(doublings+1)))
}

func lossy(loss float64, span time.Duration) func(*arena, job) membership.Figure {
	return func(a *arena, j job) membership.Figure {
		a.lose(loss)
		a.Wait(j.span(span))
		return membership.Count(a.Board.FalseReports())
	}
}

// sick afflicts 1% of the members. Reports about them are excused; those that they make are not.
func sick(afflict func(a *arena, member int)) func(*arena, job) membership.Figure {
	return func(a *arena, j job) membership.Figure {
		afflicted := make([]bool, a.Board.Size())
		for range max(1, a.Board.Size()/100) {
			victim := a.Victim()
			afflicted[victim] = true
			afflict(a, victim)
		}
		a.Board.Excuse(func(_, subject int) bool { return afflicted[subject] })
		a.Wait(j.span(time.Hour))
		return membership.Count(a.Board.FalseReports())
	}
}

// starve is for swimd alone, since synctest cannot stop one member's goroutines.
func starve(a *arena, member int) { a.world.(*swimdWorld).starve(member) }
