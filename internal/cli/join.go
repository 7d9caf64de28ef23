package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/display"
)

func joinCommand() *cli.Command {
	return &cli.Command{
		Name:        "join",
		Usage:       "join the cluster of another member",
		ArgsUsage:   "SEED...",
		Description: "A seed is HOST, HOST:PORT or dnssrv+NAME. One that answers is enough.",
		Flags:       []cli.Flag{jsonFlag(), socketFlag()},
		Before:      wantArgs(1, many),
		Action: func(c *cli.Context) error {
			self, err := connect(c).Join(c.Context, c.Args().Slice()...)
			if err != nil {
				return err
			}
			return show(c, self, func(s api.Self) string { return "Joined. Members: " + display.MemberCounts(s) + ".\n" })
		},
	}
}
