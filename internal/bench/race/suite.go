// Package race is the frame that every benchmark suite runs in: what a suite
// is given, the table it returns, and how that table is judged and drawn.
// It measures nothing itself.
package race

import (
	"context"
	"log"
	"path/filepath"
	"slices"

	"github.com/swimd/swimd/internal/bench/measure"
)

// Suite is a set of races that share one table.
type Suite struct {
	Name string
	// About is one line for the usage text.
	About string
	// Scenarios are the names that Env.Wants is asked about.
	Scenarios []string
	// Run stops early when ctx is done, and leaves no process or namespace
	// behind. Rows returned beside an error are still printed.
	Run func(ctx context.Context, env *Env) (Table, error)
}

// Env is what the command line asked of a suite.
type Env struct {
	// Quick asks for a smoke run, whose figures mean nothing.
	Quick bool
	// Only lists the scenarios to run. Empty means all.
	Only []string
	// Dir is an empty folder that is removed afterwards.
	Dir string
	// Log takes progress.
	Log *log.Logger
}

// Wants reports whether a scenario is to be run.
func (e *Env) Wants(scenario string) bool {
	return len(e.Only) == 0 || slices.Contains(e.Only, scenario)
}

// Swimd builds the swimd binary from the working tree and returns its path.
func (e *Env) Swimd(ctx context.Context) (string, error) {
	path := filepath.Join(e.Dir, "swimd")
	return path, measure.Build(ctx, ".", ".", path)
}

// Pick returns the setting for a full run or for a smoke run.
func Pick[T any](e *Env, full, quick T) T {
	if e.Quick {
		return quick
	}
	return full
}
