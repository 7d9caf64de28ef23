package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/internal/display"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:   "status",
		Usage:  "show the local agent's state, addresses and problems",
		Flags:  []cli.Flag{jsonFlag(), socketFlag()},
		Before: wantArgs(0, 0),
		Action: func(c *cli.Context) error {
			self, err := connect(c).Self(c.Context)
			if err != nil {
				return err
			}
			return show(c, self, display.Self)
		},
	}
}
