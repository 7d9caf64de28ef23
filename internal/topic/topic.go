// Package topic matches the topics of published events against patterns.
package topic

import (
	"slices"
	"strings"
)

// Filter holds patterns in lower case, each cut at its stars. An empty filter matches every topic.
type Filter [][]string

// NewFilter returns the filter that matches what any of the patterns does.
func NewFilter(patterns []string) (filter Filter) {
	for _, pattern := range patterns {
		filter = append(filter, strings.Split(strings.ToLower(pattern), "*"))
	}
	return filter
}

// Matches ignores case.
func (f Filter) Matches(topic string) bool {
	topic = strings.ToLower(topic)
	return len(f) == 0 || slices.ContainsFunc(f, func(parts []string) bool { return matchesParts(topic, parts) })
}

// matchesParts lets a star stand for any text. path.Match would give slashes, brackets and question marks a meaning too.
func matchesParts(topic string, parts []string) bool {
	rest, ok := strings.CutPrefix(topic, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}
