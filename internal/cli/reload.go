package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
)

func reloadCommand() *cli.Command {
	return &cli.Command{
		Name:        "reload",
		Usage:       "apply the config and key files to the running agent",
		Description: "A bad file changes nothing, and the error says what is wrong with it.",
		Flags:       []cli.Flag{jsonFlag(), socketFlag()},
		Before:      wantArgs(0, 0),
		Action: func(c *cli.Context) error {
			reloaded, err := connect(c).Reload(c.Context)
			if err != nil {
				return err
			}
			return show(c, reloaded, func(r api.Reloaded) string {
				if len(r.NeedRestart) > 0 {
					return "Reloaded. These changed settings need a restart: " + strings.Join(r.NeedRestart, ", ") + ".\n"
				}
				return "Reloaded.\n"
			})
		},
	}
}
