package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// Members is a table with a row for each member.
func Members(members []api.Member) string {
	t := Table{{"NAME", "ADDRESS", "STATUS", "FOR", "SOURCE", "TAGS"}}
	for _, m := range members {
		t.Add(m.Name, m.Addr.String(), status(&m), age(m.Since), cmp.Or(m.Source, ownSource), spaced(pairs(m.Tags)))
	}
	return t.withoutIdleSource().String()
}

// ownSource is shown as the source of whatever no bridge brought.
const ownSource = "swimd"

// withoutIdleSource drops the SOURCE column of a table in which nothing is bridged.
func (t Table) withoutIdleSource() Table {
	column := slices.Index(t[0], "SOURCE")
	if !slices.ContainsFunc(t[1:], func(row []string) bool { return row[column] != ownSource }) {
		for i, row := range t {
			t[i] = slices.Delete(row, column, column+1)
		}
	}
	return t
}

func status(m *api.Member) string {
	text := string(m.Status)
	if m.Shaky && m.Status.Live() {
		text += ", shaky"
	}
	if m.Draining {
		text += ", " + draining(m.DrainReason)
	}
	return text
}

func draining(reason string) string {
	if reason == "" {
		return "draining"
	}
	return "draining (" + reason + ")"
}

// Member describes one member, and why it took each of its latest statuses.
func Member(m api.MemberReport) string {
	t := Table{
		{"Name", m.Name},
		{"Address", m.Addr.String()},
		{"Status", status(&m.Member) + ", for " + age(m.Since)},
	}
	if m.Source == "" {
		t.Add("Run", fmt.Sprintf("generation %d, incarnation %d", m.Generation, m.Incarnation))
	} else {
		t.Add("Source", m.Source)
	}
	if m.NameInPool != "" {
		t.Add("Name in pool", m.NameInPool)
	}
	t.addList("Bridged by", m.Via)
	if m.RTTMS > 0 {
		t.Add("Round trip", fmt.Sprintf("%.2f ms", m.RTTMS))
	}
	t.addList("Tags", pairs(m.Tags))

	var b strings.Builder
	b.WriteString(t.String() + "\nHistory, newest first:\n")
	for _, change := range slices.Backward(m.History) {
		b.WriteString(statusChange(m.Name, change))
	}
	return b.String()
}

// addList gives each value a row, and the first of them the label.
func (t *Table) addList(label string, values []string) {
	for _, value := range values {
		t.Add(label, value)
		label = ""
	}
}

var meaningOfCause = map[string]string{
	"crashed":     "its host is up and the process is gone",
	"unreachable": "nothing answers, so its host or the network is down",
	"stalled":     "its host accepts connections but the process does not reply",
}

func statusChange(name string, c api.StatusChange) string {
	head := fmt.Sprintf("  %s  %-7s  lamport %d, ", c.Time.Local().Format(time.DateTime+".000"), c.Status, c.Lamport)
	switch {
	case c.Evidence == nil && c.Origin == name:
		return Text(head+"by its own word") + "\n"
	case c.Evidence == nil:
		return Text(head+"reported by "+c.Origin) + "\n"
	}
	const indent = "    "
	silence := time.Duration(c.Evidence.SilenceMS) * time.Millisecond
	lines := []string{
		Text(fmt.Sprintf("%saccused by %s after %v of silence", head, c.Origin, silence)),
		indent + Text(strings.TrimSuffix(c.Evidence.Cause+": "+meaningOfCause[c.Evidence.Cause], ": ")),
	}
	var witnesses Table
	for _, w := range c.Evidence.Witnesses {
		witnesses.Add(indent+w.Name, Count(w.Pings, "ping")+" unanswered", "TCP "+w.Dial)
	}
	return strings.Join(lines, "\n") + "\n" + witnesses.String()
}

// Tags is one line for each of a member's tags.
func Tags(tags map[string]string) string {
	var t Table
	for _, pair := range pairs(tags) {
		t.Add(pair)
	}
	return t.String()
}
