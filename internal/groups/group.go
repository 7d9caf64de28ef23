package groups

import (
	"maps"
	"slices"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/idset"
)

// maxFailures bounds the counts that a group's members share. Past it, only an event's present owner counts.
const maxFailures = 100_000

// group is this member's copy of one epoch of a group. Groups.mu guards all of it.
type group struct {
	all   *Groups
	name  string
	epoch uint64
	definition
	// progress is under the present topics, and histories under all that it has had.
	progress  *progress
	histories []*progress
	overdue   idset.Set
	failures  map[idset.ID]int
	reports   map[run]*report

	// doubtedAt is when doubtLost asked for a sync. It is zero once one has come.
	doubtedAt time.Time
	// unsaved says that the next checkpoint must take it in.
	unsaved bool
	// surveying is closed at the end of the survey that is under way. It is nil if there is none.
	surveying chan struct{}
	counts    Counts
	// local is nil until this member first takes part.
	local *participant
}

// Counts is an account of what this run did for a group.
type Counts struct{ Acknowledged, Retried, DeadLettered, Gaps uint64 }

func newGroup(all *Groups, name string, epoch uint64) *group {
	g := &group{all: all, name: name, epoch: epoch, failures: map[idset.ID]int{}, reports: map[run]*report{}, unsaved: true}
	g.progress = g.progressUnder(nil)
	return g
}

// merge takes in a record of this epoch. News says that it was only just made.
func (g *group) merge(r *record, news bool) {
	g.unsaved = true
	g.AckTimeout.merge(r.Definition.AckTimeout)
	g.MaxAttempts.merge(r.Definition.MaxAttempts)
	if was := g.Topics.Version; g.Topics.merge(r.Definition.Topics) && !slices.Equal(g.Topics.Value, g.progress.Topics) {
		if g.changeTopics(news, was == g.Topics.Version); !r.Surveyed {
			g.survey()
		}
	}
	g.progress.Done.Union(r.Acked)
	for _, p := range r.Progress {
		g.progressUnder(p.Topics).Done.Union(p.Done)
	}
	g.overdue.Union(r.Overdue)
	for _, f := range r.Failures {
		g.mergeFailure(f)
	}
	for _, theirs := range r.Reports {
		if ours := g.reports[theirs.Run]; ours == nil || ours.Seq < theirs.Seq {
			g.reports[theirs.Run] = &theirs
		}
	}
	if len(r.Reports) > 0 {
		g.review()
	}
}

func (g *group) mergeFailure(f failure) {
	if g.failures[f.ID] > 0 || len(g.failures) < maxFailures {
		g.failures[f.ID] = max(g.failures[f.ID], f.Count)
	}
}

// changeTopics starts the new ones at the oldest event. Outrun says that the old ones were set concurrently, and lost.
func (g *group) changeTopics(news, outrun bool) {
	start := g.start()
	g.progress = g.progressUnder(g.Topics.Value)
	if news {
		g.progress.Done.Union(start)
	}
	if g.local != nil {
		g.local.changeTopics(outrun)
	}
}

// start returns what had gone from the log before a change of topics, and so is no loss.
func (g *group) start() idset.Set {
	lost := g.all.origins.lost()
	return lost.Without(g.owed(lost))
}

// change returns an empty record of the group, for a note.
func (g *group) change() *record { return &record{Name: g.name, Epoch: g.epoch} }

// whole returns a copy of it all. A checkpoint needs the reports too, or a sync with a peer that lags could bring back older ones.
func (g *group) whole() *record {
	r := g.change()
	r.Definition, r.Overdue = g.definition, g.owed(idset.Set{})
	for _, p := range g.histories {
		if !p.Done.IsZero() {
			r.Progress = append(r.Progress, progress{Topics: p.Topics, Done: p.Done.Clone()})
		}
	}
	maps.DeleteFunc(g.failures, func(id idset.ID, _ int) bool { return g.progress.Done.Has(id) })
	for id, count := range g.failures {
		r.Failures = append(r.Failures, failure{ID: id, Count: count})
	}
	for _, from := range g.reports {
		r.Reports = append(r.Reports, *from)
	}
	return r
}

// forget drops the origins that the log does not know, once it has noted what is owed of those that it has just forgotten.
// That is safe for one that the log has yet to fetch, since its acknowledgements will follow it.
// Of the past origins it keeps how far all is done, for a member that comes back with less.
func (g *group) forget(forgotten idset.Set) {
	g.overdue, g.unsaved = g.owed(forgotten), true
	var kept idset.Set
	for span := range g.progress.Done.Spans() {
		if span.First == 1 && slices.Contains(g.all.past, span.Origin) {
			kept.Add(span)
		}
	}
	g.histories = slices.DeleteFunc(g.histories, func(p *progress) bool {
		p.Done.Forget(g.all.origins.unknown)
		return p != g.progress && p.Done.IsZero()
	})
	g.progress.Done.Union(kept)
	maps.DeleteFunc(g.failures, func(id idset.ID, _ int) bool { return g.all.origins.unknown(id.Origin) })
}

// liveReports returns the reports that count, in order.
func (g *group) liveReports() (reports []*report) {
	for from, r := range g.reports {
		if g.all.members.live(from) {
			reports = append(reports, r)
		}
	}
	slices.SortFunc(reports, func(a, b *report) int { return a.Run.compare(b.Run) })
	return reports
}

// consumers counts the instances on each member.
func (g *group) consumers() map[string]int {
	counts := map[string]int{}
	for _, r := range g.liveReports() {
		counts[r.Run.Member] = r.consumers()
	}
	if g.local != nil {
		counts[g.all.self] = len(g.local.consumers) // ahead of our own report
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 0 })
	return counts
}

func (g *group) describe(known idset.Set) api.Group {
	view := api.Group{
		Name: g.name, Topics: append([]string{}, g.Topics.Value...), AckTimeout: api.Duration(g.ackTimeout()), MaxAttempts: g.MaxAttempts.Value,
		Lag: g.owed(known).Len(), Consumers: g.consumers(),
	}
	if p := g.local; p != nil {
		view.Retrying = len(p.retries)
		for _, c := range p.consumers {
			view.InFlight += c.out.Len()
		}
	}
	return view
}
