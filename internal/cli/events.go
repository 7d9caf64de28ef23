package cli

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/display"
)

func eventsCommand() *cli.Command {
	return &cli.Command{
		Name:  "events",
		Usage: "follow members, services, values or published events as they happen",
		Description: "Each line has the local time, the Lamport stamp as TIME@ORIGIN, the type and the subject.\n" +
			"It outlasts a restart of the agent, and ends with Ctrl-C.",
		Flags:  append(feedFlags(), switchFlag("json", "print one line of JSON for each item"), socketFlag()),
		Before: wantArgs(0, 0),
		Action: func(c *cli.Context) error { return printFeed(c, feedFilter(c), display.Item) },
	}
}

// printFeed prints each item until Ctrl-C: as JSON if that was asked for, and else as text.
func printFeed(c *cli.Context, filter client.FeedFilter, text func(api.Item) string) error {
	printLine := func(line api.Line) error {
		if c.Bool("json") {
			return display.JSON(c.App.Writer, line, "")
		}
		_, err := fmt.Fprintln(c.App.Writer, text(line.Item))
		return err
	}
	return untilInterrupted(c, func(ctx context.Context, notify client.Notify) error {
		return connect(c).Follow(ctx, filter, printLine, notify)
	})
}
