//go:build linux

// Command bench races swimd against its peers and prints the results as
// Markdown. docs/benchmarks.md explains the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/bench/virtual"
)

func main() {
	virtual.WorkIfChild()

	quick := flag.Bool("quick", false, "a short smoke run, whose figures mean nothing")
	only := flag.String("only", "", "run only these `scenarios`, separated by commas")
	chart := flag.String("chart", "", "write an SVG chart of the headline rows to this `file`")
	flag.Usage = usage
	flag.Parse()

	env := race.Env{Quick: *quick, Only: strings.FieldsFunc(*only, func(r rune) bool { return r == ',' })}
	chosen, err := choose(flag.Args(), env)
	if err != nil {
		fmt.Fprintf(os.Stderr, "bench: %v\n\n", err)
		usage()
		os.Exit(2)
	}
	if err := run(chosen, env, *chart); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "usage: go run ./internal/bench [FLAGS] [SUITE...]\n\n")
	flag.PrintDefaults()
	fmt.Fprint(os.Stderr, "\nsuites (all by default) and their scenarios:\n")
	for _, s := range suites {
		fmt.Fprintf(os.Stderr, "  %-9s %s\n  %-9s %s\n", s.Name, s.About, "", strings.Join(s.Scenarios, ", "))
	}
}

// choose returns the named suites that have a wanted scenario.
func choose(names []string, env race.Env) ([]race.Suite, error) {
	for _, name := range names {
		if !slices.ContainsFunc(suites, func(s race.Suite) bool { return s.Name == name }) {
			return nil, fmt.Errorf("there is no suite %q (flags go first)", name)
		}
	}
	var chosen []race.Suite
	var scenarios []string
	for _, s := range suites {
		named := len(names) == 0 || slices.Contains(names, s.Name)
		if named && (len(env.Only) == 0 || slices.ContainsFunc(s.Scenarios, env.Wants)) {
			chosen = append(chosen, s)
			scenarios = append(scenarios, s.Scenarios...)
		}
	}
	for _, name := range env.Only {
		if !slices.Contains(scenarios, name) {
			return nil, fmt.Errorf("no chosen suite has a scenario %q", name)
		}
	}
	return chosen, nil
}

// run goes on after a suite fails, so that the others' tables are not lost.
func run(chosen []race.Suite, env race.Env, chart string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	var tables []race.Table
	var failures []error
	for _, suite := range chosen {
		table, err := runSuite(ctx, suite, env)
		if len(table.Rows) > 0 {
			fmt.Println(table.Markdown())
			tables = append(tables, table)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", suite.Name, err))
		}
	}
	if chart != "" {
		failures = append(failures, os.WriteFile(chart, []byte(race.Chart(tables)), 0o644))
	}
	return errors.Join(failures...)
}

func runSuite(ctx context.Context, suite race.Suite, env race.Env) (race.Table, error) {
	dir, err := os.MkdirTemp("", "swimd-bench-")
	if err != nil {
		return race.Table{}, err
	}
	defer os.RemoveAll(dir)
	env.Dir, env.Log = dir, log.New(os.Stderr, suite.Name+": ", log.Ltime|log.Lmsgprefix)
	table, err := suite.Run(ctx, &env)
	if env.Quick {
		table.Title += " (smoke run: not figures)"
	}
	return table, err
}
