// Package measure holds the instruments that the benchmark suites share:
// statistics, what a process uses, and building the programs under test.
package measure

import (
	"cmp"
	"slices"
)

type number interface{ ~int | ~int64 | ~float64 }

// Median returns the middle sample, or the mean of the middle two.
// There must be at least one.
func Median[T number](samples []T) T {
	sorted := slices.SortedFunc(slices.Values(samples), cmp.Compare)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
