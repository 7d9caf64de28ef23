package groups

import (
	"slices"
	"strings"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/idset"
	"github.com/swimd/swimd/internal/topic"
)

// progress is the events that a group need not deliver under one list of topics:
// those acknowledged, and those of other topics. With both in one set, an origin
// that the group has caught up with takes a single range.
type progress struct {
	// Topics is empty for acknowledgements that came before the group's topics did.
	Topics []string  `cbor:"1,keyasint,omitempty"`
	Done   idset.Set `cbor:"2,keyasint,omitzero"`

	// Dead letters match only the patterns that ask for them, or groups on * would pass them round for ever.
	events, deadLetters topic.Filter
	ownDeadLetters      string
}

func newProgress(group string, topics []string) *progress {
	asksForDead := func(pattern string) bool { return strings.HasPrefix(pattern, api.DeadLetters) }
	return &progress{
		Topics: topics, events: topic.NewFilter(topics), ownDeadLetters: api.DeadLetters + group + ".",
		deadLetters: topic.NewFilter(slices.DeleteFunc(slices.Clone(topics), func(pattern string) bool { return !asksForDead(pattern) })),
	}
}

func (p *progress) wants(name string) bool {
	if name = strings.ToLower(name); len(p.Topics) > 0 && strings.HasPrefix(name, api.DeadLetters) {
		return len(p.deadLetters) > 0 && p.deadLetters.Matches(name) && !strings.HasPrefix(name, p.ownDeadLetters)
	}
	return p.events.Matches(name)
}

// progressUnder finds or makes the progress under a list of topics.
func (g *group) progressUnder(topics []string) *progress {
	i := slices.IndexFunc(g.histories, func(p *progress) bool { return slices.Equal(p.Topics, topics) })
	if i < 0 {
		i, g.histories = len(g.histories), append(g.histories, newProgress(g.name, topics))
	}
	return g.histories[i]
}

// owes reports whether the group has yet to be given some of a batch, and notes what it need not be.
func (g *group) owes(b *disseminate.Batch) bool {
	span := spanOf(b)
	if len(g.progress.Topics) == 0 || !shared(span.Origin) {
		return false
	}
	if !g.progress.wants(b.Topic) {
		g.progress.Done.Add(span)
		return false
	}
	for _, earlier := range g.histories {
		if earlier != g.progress && earlier.wants(b.Topic) {
			g.progress.Done.Union(both(setOf(span), earlier.Done))
		}
	}
	return !g.progress.Done.Covers(span)
}

// doneBefore reports whether the group is done with all that the log retains before a checkpoint.
func (g *group) doneBefore(c *disseminate.Checkpoint) bool {
	return !slices.ContainsFunc(c.Vector, func(s disseminate.Source) bool {
		retained := idset.Span{Origin: s.Origin, First: g.all.origins[s.Origin].Lost + 1, Last: s.Seq}
		return shared(s.Origin) && !g.progress.Done.Covers(retained)
	})
}

// owed returns those of some events that are not done, and the overdue ones with them.
func (g *group) owed(events idset.Set) idset.Set {
	if len(g.progress.Topics) == 0 {
		return idset.Set{}
	}
	owed := events.Without(g.progress.Done)
	owed.Union(g.overdue.Without(g.progress.Done))
	return owed
}

// shared reports whether an origin's batches are events that every member gets.
func shared(origin disseminate.Origin) bool { return !origin.Notes() && !origin.Local() }

func spanOf(b *disseminate.Batch) idset.Span {
	return idset.Span{Origin: b.First.Origin, First: b.First.Seq, Last: b.Last().Seq}
}

func setOf(span idset.Span) (set idset.Set) {
	set.Add(span)
	return set
}

func both(a, b idset.Set) idset.Set { return a.Without(a.Without(b)) }
