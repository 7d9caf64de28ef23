package cli

import (
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/internal/watch"
)

func watchCommand() *cli.Command {
	return &cli.Command{
		Name:      "watch",
		Usage:     "run a command at the start and after changes, one run at a time",
		ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Description: "The command reads the feed's items on standard input, one line of JSON each, or with --list the present state.\n\n" +
			"Example: swimd watch --service web --list -- /usr/local/bin/update-upstream",
		Flags: append(feedFlags(),
			switchFlag("list", "give the command the present members, instances or values, not the changes"),
			&cli.DurationFlag{Name: "debounce", Value: 200 * time.Millisecond, Usage: "gather changes for this `DURATION` before a run"},
			&cli.DurationFlag{Name: "timeout", Usage: "end a run that takes longer than this `DURATION`", DefaultText: "none"},
			socketFlag(),
		),
		Before: wantArgs(1, many),
		Action: func(c *cli.Context) error {
			if _, err := exec.LookPath(c.Args().First()); err != nil {
				return cannotRun(err)
			}
			if c.Duration("debounce") < 0 || c.Duration("timeout") < 0 {
				return misuse("--debounce and --timeout cannot be negative")
			}
			w := watch.Watch{
				Agent: connect(c), Filter: feedFilter(c), List: c.Bool("list"),
				Debounce: c.Duration("debounce"), Warn: warn,
				Handler: watch.Command(c.Args().Slice(), c.Duration("timeout"), os.Stdout, os.Stderr),
			}
			if len(w.Filter.Services) > 0 && len(w.Filter.Kinds) == 0 && !c.IsSet("topic") && !c.IsSet("prefix") {
				w.Filter.Kinds = []string{"service"} // or every member's change would run the command
			}
			if w.List && (c.IsSet("since") || c.IsSet("topic") || slices.Contains(w.Filter.Kinds, "event")) {
				return misuse("--list gives the present state, so it goes with neither --since nor published events")
			}
			return untilInterrupted(c, w.Run)
		},
	}
}
