package race

import (
	"fmt"
	"math"
	"strings"
)

// None stands in Row.Values for a side that did not run that race.
var None = math.NaN()

// Table is the outcome of a suite.
type Table struct {
	Title string
	// Sides head the columns: swimd first, then its peers.
	Sides []string
	Rows  []Row
	// Notes are printed under the table, a paragraph each.
	Notes []string
}

// Row is one figure for each side.
type Row struct {
	Name string
	Unit Unit
	// Values follow Table.Sides. Missing ones at the end count as None.
	Values []float64
	// GaveUp marks the values that are only how long the race waited in vain.
	GaveUp []bool
	// Against is the side that the ratio and the target refer to. Zero means 1.
	Against int
	// RatioSuffix is for a side that is not a peer. The ratio is then swimd's value over that side's, and this text.
	RatioSuffix string
	Target      Target
	// Headline, if set, puts the row in the chart under this label.
	Headline string
}

func (r Row) value(side int) float64 {
	if side >= len(r.Values) {
		return None
	}
	return r.Values[side]
}

func (r Row) gaveUp(side int) bool { return side < len(r.GaveUp) && r.GaveUp[side] }

func (r Row) peer() int { return max(r.Against, 1) }

func (r Row) figure(side int) string {
	switch {
	case math.IsNaN(r.value(side)):
		return ""
	case r.gaveUp(side):
		return "over " + r.Unit.Format(r.value(side))
	}
	return r.Unit.Format(r.value(side))
}

// advantage is how many times better swimd did than the peer.
func (r Row) advantage() float64 {
	if r.Unit == PerSecond {
		return r.value(0) / r.value(r.peer())
	}
	return r.value(r.peer()) / r.value(0)
}

// ratio words the comparison the way the row's target does.
func (r Row) ratio() string {
	advantage := r.advantage()
	switch {
	case math.IsNaN(advantage) || math.IsInf(advantage, 0) || advantage == 0 || r.gaveUp(0):
		return ""
	case r.RatioSuffix != "":
		return number(r.value(0)/r.value(r.peer())) + r.RatioSuffix
	case r.Target.kind == share || r.Target.kind != times && r.Unit != Seconds && r.Unit != PerSecond:
		return number(1/advantage) + " of the peer's"
	case r.gaveUp(r.peer()):
		return "over " + number(advantage) + "×"
	}
	return number(advantage) + "×"
}

// Markdown renders the table under a heading.
func (t Table) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "### %s\n\n| | %s | Ratio | Target | Result |\n", t.Title, strings.Join(t.Sides, " | "))
	fmt.Fprintf(&b, "|---|%s---:|---|---|\n", strings.Repeat("---:|", len(t.Sides)))
	for _, r := range t.Rows {
		cells := []string{r.Name}
		for side := range t.Sides {
			cells = append(cells, r.figure(side))
		}
		cells = append(cells, t.ratio(r), r.Target.describe(r.Unit), r.result())
		fmt.Fprintf(&b, "| %s |\n", strings.Join(cells, " | "))
	}
	for _, note := range t.Notes {
		fmt.Fprintf(&b, "\n%s\n", note)
	}
	return b.String()
}

// ratio names the peer unless it is the first.
func (t Table) ratio(r Row) string {
	ratio := r.ratio()
	if ratio != "" && r.peer() != 1 && r.RatioSuffix == "" {
		return ratio + " (" + t.Sides[r.peer()] + ")"
	}
	return ratio
}
