// Package idset holds sets of ids that are numbered per origin, as ranges. A
// set that has each origin's ids from 1 up is a version vector, and is as small.
package idset

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/swimd/swimd/disseminate"
)

// ID is an origin and a number from 1 up.
type ID = disseminate.EventID

// Span is the ids of one origin from First to Last. It is empty if Last is the lower.
type Span struct {
	Origin      disseminate.Origin
	First, Last uint64
}

// One returns the span of a single id.
func One(id ID) Span { return Span{id.Origin, id.Seq, id.Seq} }

// Len returns how many ids a span that is not empty has.
func (s Span) Len() uint64 { return s.Last - s.First + 1 }

// Set is a set of ids. The zero value is empty and ready to use. A copy shares its content: see Clone.
type Set struct {
	// Each origin's runs are in order, and neither touch nor overlap.
	origins map[disseminate.Origin][]run
}

type run struct{ first, last uint64 }

// reaching returns the index of the first run that ends at or after a number.
func reaching(runs []run, seq uint64) int {
	return sort.Search(len(runs), func(i int) bool { return runs[i].last >= seq })
}

// Compare orders ids by origin, and then by number.
func Compare(a, b ID) int { return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Seq, b.Seq)) }

// Of returns the set of these ids. It sorts them, which for many is far quicker than adding each.
func Of(ids []ID) (s Set) {
	slices.SortFunc(ids, Compare)
	for _, id := range ids {
		s.Add(One(id))
	}
	return s
}

// Add puts a span in the set.
func (s *Set) Add(span Span) {
	if first := max(span.First, 1); first <= span.Last {
		s.merge(span.Origin, []run{{first, span.Last}})
	}
}

// Union puts all of another set in this one.
func (s *Set) Union(other Set) {
	for origin, runs := range other.origins {
		s.merge(origin, runs)
	}
}

// merge rewrites only the stretch that the added runs fall in.
func (s *Set) merge(origin disseminate.Origin, added []run) {
	if s.origins == nil {
		s.origins = map[disseminate.Origin][]run{}
	}
	runs, last := s.origins[origin], added[len(added)-1].last
	from := reaching(runs, added[0].first-1)
	to := from + sort.Search(len(runs)-from, func(i int) bool { return runs[from+i].first-1 > last })
	merged := make([]run, 0, 4)
	for old := runs[from:to]; len(old)+len(added) > 0; {
		if len(old) == 0 || len(added) > 0 && added[0].first < old[0].first {
			old, added = added, old
		}
		if end := len(merged) - 1; end >= 0 && old[0].first-1 <= merged[end].last {
			merged[end].last = max(merged[end].last, old[0].last)
		} else {
			merged = append(merged, old[0])
		}
		old = old[1:]
	}
	s.origins[origin] = slices.Replace(runs, from, to, merged...)
}

// Has reports whether an id is in the set.
func (s Set) Has(id ID) bool { return s.Covers(One(id)) }

// Covers reports whether all of a span is in the set.
func (s Set) Covers(span Span) bool {
	runs := s.origins[span.Origin]
	i := reaching(runs, span.Last)
	return span.First > span.Last || i < len(runs) && runs[i].first <= span.First
}

// Missing yields the parts of a span that are not in the set, in order.
func (s Set) Missing(span Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		runs, next := s.origins[span.Origin], span.First
		for _, r := range runs[reaching(runs, next):] {
			if r.first > span.Last {
				break
			}
			if r.first > next && !yield(Span{span.Origin, next, r.first - 1}) || r.last >= span.Last {
				return
			}
			next = r.last + 1
		}
		if next <= span.Last {
			yield(Span{span.Origin, next, span.Last})
		}
	}
}

// Without returns the ids that are in this set and not in another.
func (s Set) Without(other Set) (rest Set) {
	for span := range s.Spans() {
		for missing := range other.Missing(span) {
			rest.Add(missing)
		}
	}
	return rest
}

// Spans yields the whole set, by origin and then by number.
func (s Set) Spans() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, origin := range slices.Sorted(maps.Keys(s.origins)) {
			for _, r := range s.origins[origin] {
				if !yield(Span{origin, r.first, r.last}) {
					return
				}
			}
		}
	}
}

// Len counts the ids.
func (s Set) Len() (count uint64) {
	for _, runs := range s.origins {
		for _, r := range runs {
			count += r.last - r.first + 1
		}
	}
	return count
}

// IsZero reports whether the set is empty.
func (s Set) IsZero() bool { return len(s.origins) == 0 }

// Forget takes out every origin for which the function returns true.
func (s Set) Forget(forget func(disseminate.Origin) bool) {
	maps.DeleteFunc(s.origins, func(origin disseminate.Origin, _ []run) bool { return forget(origin) })
}

// Clone returns a copy that shares nothing.
func (s Set) Clone() (clone Set) {
	clone.Union(s)
	return clone
}
