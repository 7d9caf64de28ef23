package cli

import (
	"github.com/urfave/cli/v2"
)

func forgetCommand() *cli.Command {
	return &cli.Command{
		Name:      "forget",
		Usage:     "remove a member that has failed or left from every member's list",
		ArgsUsage: "NAME",
		Flags:     []cli.Flag{jsonFlag(), socketFlag()},
		Before:    wantArgs(1, 1),
		Action: func(c *cli.Context) error {
			if err := connect(c).Forget(c.Context, c.Args().First()); err != nil {
				return err
			}
			return say(c, "Forgot %s.", c.Args().First())
		},
	}
}
