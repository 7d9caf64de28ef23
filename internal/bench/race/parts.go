package race

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Part is a piece of a suite that runs by itself, if any of its scenarios is wanted.
type Part struct {
	Scenarios []string
	Run       func(context.Context) ([]Row, error)
}

// PartOf returns the part that runs these scenarios.
func PartOf(run func(context.Context) ([]Row, error), scenarios ...string) Part {
	return Part{scenarios, run}
}

// RunParts runs the wanted parts in turn. One that fails does not cost the others their rows.
func (e *Env) RunParts(ctx context.Context, parts ...Part) (rows []Row, err error) {
	for _, part := range parts {
		if !slices.ContainsFunc(part.Scenarios, e.Wants) {
			continue
		}
		if ctx.Err() != nil {
			return rows, errors.Join(err, ctx.Err())
		}
		name, start := strings.Join(part.Scenarios, ", "), time.Now()
		more, failure := part.Run(ctx)
		if rows = append(rows, more...); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
		e.Log.Printf("%s took %v", name, time.Since(start).Round(time.Second))
	}
	return rows, err
}
