package display

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

// Self describes the agent, and ends with its problems.
func Self(s api.Self) string {
	state := "ready"
	if !s.Ready {
		state = "waiting to hear from the cluster"
	}
	if s.Draining {
		state += ", " + draining(s.DrainReason)
	}
	t := Table{
		{"Name", s.Name},
		{"Cluster", s.Cluster},
		{"State", state},
		{"Members", MemberCounts(s)},
		{"Values", valueCounts(s.Values)},
		{"Gossip", s.Addr},
		{"Keys", spaced(s.Keys)},
		{"DNS", cmp.Or(s.DNS, "off")},
		{"Domain", s.Domain},
		{"HTTP", cmp.Or(s.HTTP, "off")},
		{"Socket", s.Socket},
		{"Process", fmt.Sprintf("swimd %s, pid %d, up %s", s.Version, s.PID, age(s.Started))},
		{"Run", fmt.Sprintf("generation %d, incarnation %d, lamport %d", s.Generation, s.Incarnation, s.Lamport)},
		{"Local health", fmt.Sprintf("%d (0 is best, 8 worst)", s.Health)},
		{"Traffic", fmt.Sprintf("%d bytes sent, %d received", s.BytesSent, s.BytesReceived)},
	}
	t.addList("Tags", pairs(s.Tags))
	t.addList("Groups", groupLags(s.Groups))
	t.addList("Problems", s.Problems)
	return t.String()
}

// MemberCounts says how many members an agent knows in each status.
func MemberCounts(s api.Self) string {
	var counts []string
	for _, status := range api.Statuses() {
		if n := s.Members[status]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return strings.Join(counts, ", ")
}
