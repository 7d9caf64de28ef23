package membership

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/race"
)

// Figure is one side's value for one row.
type Figure struct {
	Value float64
	// GaveUp says that Value is only how long a trial waited in vain.
	GaveUp bool
}

// Count is the figure of a whole number.
func Count(n int) Figure { return Figure{Value: float64(n)} }

// Median returns the middle of some trials.
func Median(trials []Figure) Figure {
	var values []float64
	gaveUp := 0
	for _, t := range trials {
		values = append(values, t.Value)
		if t.GaveUp {
			gaveUp++
		}
	}
	return Figure{Value: measure.Median(values), GaveUp: 2*gaveUp >= len(trials)}
}

// Worst returns the longest of some trials.
func Worst(trials []Figure) Figure {
	return slices.MaxFunc(trials, func(a, b Figure) int { return cmp.Compare(a.Value, b.Value) })
}

// Fill returns the rows with their values. Each side has one figure for each
// row, or none if it did not run.
func Fill(rows []race.Row, sides [][]Figure) []race.Row {
	rows = slices.Clone(rows)
	for i := range rows {
		for _, figures := range sides {
			figure := Figure{Value: race.None}
			if figures != nil {
				figure = figures[i]
			}
			rows[i].Values = append(rows[i].Values, figure.Value)
			rows[i].GaveUp = append(rows[i].GaveUp, figure.GaveUp)
		}
	}
	return rows
}

func (f Figure) String() string {
	if f.GaveUp {
		return fmt.Sprintf(">%.4g", f.Value)
	}
	return fmt.Sprintf("%.4g", f.Value)
}
