package display

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

// Groups is a table with each group's lag, consumers and settings.
func Groups(groups []api.Group) string {
	t := Table{{"GROUP", "LAG", "CONSUMERS", "ACK TIMEOUT", "MAX ATTEMPTS", "TOPICS"}}
	for _, g := range groups {
		t.Add(g.Name, strconv.FormatUint(g.Lag, 10), strconv.Itoa(g.CountConsumers()), g.AckTimeout.String(), maxAttempts(g), strings.Join(g.Topics, ","))
	}
	return t.String()
}

// Group describes one group, and says where its consumers are.
func Group(g api.Group) string {
	var consumers []string
	for _, member := range slices.Sorted(maps.Keys(g.Consumers)) {
		consumers = append(consumers, fmt.Sprintf("%d on %s", g.Consumers[member], member))
	}
	return Table{
		{"Name", g.Name},
		{"Topics", cmp.Or(spaced(g.Topics), "none yet")},
		{"Lag", strconv.FormatUint(g.Lag, 10)},
		{"Consumers", cmp.Or(strings.Join(consumers, ", "), "none")},
		{"On this member", fmt.Sprintf("%d in flight, %d waiting for a retry", g.InFlight, g.Retrying)},
		{"Ack timeout", g.AckTimeout.String()},
		{"Max attempts", maxAttempts(g)},
	}.String()
}

// groupLags lists the groups that are furthest behind.
func groupLags(groups []api.GroupLag) (lines []string) {
	const most = 10
	for i, g := range slices.SortedStableFunc(slices.Values(groups), func(a, b api.GroupLag) int { return cmp.Compare(b.Lag, a.Lag) }) {
		if i == most {
			return append(lines, fmt.Sprintf("and %d more: see `swimd groups`", len(groups)-most))
		}
		lines = append(lines, fmt.Sprintf("%s: lag %d, %s", g.Name, g.Lag, Count(g.Consumers, "consumer")))
	}
	return lines
}

// GroupGap says what a group's gap stands for.
func GroupGap(group string, gap api.Item) string {
	return fmt.Sprintf("%s has a gap: %s", group, eventSubject(gap))
}

func maxAttempts(g api.Group) string {
	if g.MaxAttempts == 0 {
		return "unlimited"
	}
	return strconv.Itoa(g.MaxAttempts)
}
