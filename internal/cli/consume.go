package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/display"
)

// printWindow lets printing go on while acks are written.
const printWindow = 256

func consumeCommand() *cli.Command {
	return &cli.Command{
		Name:      "consume",
		Usage:     "join a consumer group, and run a command for each event of this instance's share",
		ArgsUsage: "GROUP [-- COMMAND [ARGUMENT...]]",
		Description: "The command reads the payload on standard input, and the rest in SWIMD_TOPIC, SWIMD_KEY, SWIMD_ID and the like.\n" +
			"Status 0 acknowledges the event, and any other has it tried again. Without a command, events are printed and acknowledged.\n\n" +
			"Example: swimd consume billing --topic 'orders.*' -- ./charge",
		Flags: append(groupFlags(),
			&cli.IntFlag{Name: "concurrency", Value: 1, Usage: "run up to `N` commands at once, each with another key"},
			switchFlag("json", "without a command: print one line of JSON for each event"), socketFlag(),
		),
		Before: wantArgs(1, many),
		Action: consume,
	}
}

func consume(c *cli.Context) error {
	group, argv := c.Args().First(), c.Args().Tail()
	settings, err := parseGroup(c)
	if err != nil {
		return err
	}
	opts := client.ConsumeOptions{Topics: settings.Topics, Concurrency: c.Int("concurrency")}
	var handle client.Handler
	switch {
	case opts.Concurrency < 1 || opts.Concurrency > api.MaxWindow:
		return misuse("--concurrency is from 1 to %d, not %d", api.MaxWindow, opts.Concurrency)
	case len(argv) == 0 && c.IsSet("concurrency"):
		return misuse("--concurrency counts commands: name one after --")
	case len(argv) == 0:
		handle, opts.Window = printEvent(c), printWindow
	case c.Bool("json"):
		return misuse("--json is for printing events, so it does not go with a command")
	default:
		if handle, err = runForEvent(group, argv); err != nil {
			return err
		}
	}
	agent := connect(c)
	if settings.AckTimeout != nil || settings.MaxAttempts != nil {
		if err := setForConsumer(c.Context, agent, group, settings); err != nil {
			return err
		}
	}
	// A closed pipe must be an error of the write, so that what was printed before it is still acknowledged.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return untilInterruptedTwice(c, func(ctx context.Context, notify client.Notify) error {
		opts.Notify = notify
		return agent.Consume(ctx, group, opts, func(ctx context.Context, item api.Item) error {
			if item.Type == api.Event {
				return handle(ctx, item)
			}
			warn("%s", display.GroupGap(group, item))
			return nil
		})
	})
}

// setForConsumer leaves the topics to the stream, and changes nothing if they will be refused there.
func setForConsumer(ctx context.Context, agent *client.Client, name string, settings api.GroupSettings) error {
	topics := settings.Topics
	if group, err := agent.Group(ctx, name); err == nil && group.CountConsumers() > 0 && len(topics) > 0 && !slices.Equal(topics, group.Topics) {
		return fmt.Errorf("the consumers of %s take the topics %s: name the same or none, or use another group", name, strings.Join(group.Topics, ","))
	}
	settings.Topics = nil
	_, err := agent.SetGroup(ctx, name, settings)
	return err
}

func printEvent(c *cli.Context) client.Handler {
	return func(_ context.Context, item api.Item) (err error) {
		if item.Receipt, item.AckTimeout = "", 0; c.Bool("json") {
			err = display.JSON(c.App.Writer, item, "")
		} else {
			err = say(c, "%s", display.Item(item))
		}
		if err != nil {
			return client.Abort(fmt.Errorf("cannot print event %s, which stays in the group: %w", item.ID, err))
		}
		return nil
	}
}
