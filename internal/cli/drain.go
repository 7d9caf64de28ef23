package cli

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
)

func drainCommand() *cli.Command {
	return &cli.Command{
		Name:        "drain",
		Usage:       "take this member's instances out of answers, or put them back",
		ArgsUsage:   "[REASON]",
		Description: "Every member shows the reason. Draining outlasts a restart of the agent.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "reason", Usage: "the `REASON`, if not given as the argument"},
			switchFlag("undo", "put the instances back"),
			jsonFlag(), socketFlag(),
		},
		Action: drain,
	}
}

func drain(c *cli.Context) error {
	reason := cmp.Or(c.String("reason"), strings.Join(c.Args().Slice(), " "))
	switch {
	case c.IsSet("reason") && c.Args().Present():
		return misuse("the reason is given twice: put it in quotes after --reason, or leave out --reason")
	case c.Bool("undo") && reason != "":
		return misuse("--undo takes no reason")
	case c.Bool("undo"):
		if err := connect(c).Undrain(c.Context); err != nil {
			return err
		}
		return say(c, "No longer draining: this member's healthy instances are in answers.")
	}
	drained, err := connect(c).Drain(c.Context, reason)
	if err != nil {
		return err
	}
	for _, service := range drained.LastInstanceOf {
		warn("warning: that was the last healthy instance of %s", service)
	}
	return show(c, drained, func(api.Drained) string {
		return "Draining: this member's instances are out of answers until `swimd drain --undo`.\n"
	})
}
