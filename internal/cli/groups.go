package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/display"
)

func groupsCommand() *cli.Command {
	return &cli.Command{
		Name:        "groups",
		Usage:       "list the consumer groups with their lag, or show, set or delete one",
		ArgsUsage:   "[NAME]",
		Description: "Example: swimd groups billing --ack-timeout 5m --max-attempts 10",
		Flags:       append(groupFlags(), switchFlag("delete", "forget the group and its progress"), jsonFlag(), socketFlag()),
		Before:      wantArgs(0, 1),
		Action:      groups,
	}
}

func groups(c *cli.Context) error {
	sets := slices.ContainsFunc(groupFlags(), func(f cli.Flag) bool { return c.IsSet(f.Names()[0]) })
	if !c.Args().Present() {
		if sets || c.Bool("delete") {
			return misuse("name the group to change: the usage is `swimd groups NAME [flags]`")
		}
		list, err := connect(c).Groups(c.Context)
		if err != nil {
			return err
		}
		return show(c, list, display.Groups)
	}
	settings, err := parseGroup(c)
	if err != nil {
		return err
	}
	var group api.Group
	switch name := c.Args().First(); {
	case sets && c.Bool("delete"):
		return misuse("--delete goes with no setting")
	case c.Bool("delete"):
		if err := connect(c).DeleteGroup(c.Context, name); err != nil {
			return err
		}
		return say(c, "Deleted %s.", name)
	case sets:
		group, err = connect(c).SetGroup(c.Context, name, settings)
	default:
		group, err = connect(c).Group(c.Context, name)
	}
	if err != nil {
		return err
	}
	return show(c, group, display.Group)
}

// groupFlags are the settings that consume and groups share.
func groupFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("topic", "the group takes events whose topic matches this `PATTERN`, in which * is any text"),
		&cli.DurationFlag{Name: "ack-timeout", Usage: "the group retries an event that takes longer than this `DURATION`", DefaultText: "as it is; at first " + api.DefaultAckTimeout.String()},
		&cli.IntFlag{Name: "max-attempts", Usage: "the group makes an event a dead letter after `N` attempts; 0 is never", DefaultText: "as it is; at first 0"},
	}
}

// parseGroup checks the name in the first argument, and returns the settings that the flags give.
func parseGroup(c *cli.Context) (api.GroupSettings, error) {
	var s api.GroupSettings
	if err := api.CheckGroup(c.Args().First()); err != nil {
		return s, misuse("%w", err)
	}
	if c.IsSet("topic") { // spelled as the agent keeps them
		s.Topics = slices.Compact(slices.Sorted(strings.SplitSeq(strings.ToLower(strings.Join(c.StringSlice("topic"), ",")), ",")))
	}
	if slices.Contains(s.Topics, "") {
		return s, misuse("--topic is empty: name a topic, or '*' for all")
	}
	if timeout := c.Duration("ack-timeout"); c.IsSet("ack-timeout") {
		if timeout < api.MinAckTimeout || timeout > api.MaxAckTimeout {
			return s, misuse("--ack-timeout is from %v to %v, not %v", api.MinAckTimeout, api.MaxAckTimeout, timeout)
		}
		s.AckTimeout = new(api.Duration(timeout))
	}
	if attempts := c.Int("max-attempts"); c.IsSet("max-attempts") {
		if attempts < 0 {
			return s, misuse("--max-attempts cannot be negative: 0 retries for ever")
		}
		s.MaxAttempts = &attempts
	}
	return s, nil
}
