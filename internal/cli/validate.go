package cli

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/internal/agent"
	"github.com/swimd/swimd/internal/config"
)

func validateCommand() *cli.Command {
	sources, flags := configFlags()
	return &cli.Command{
		Name:      "validate",
		Usage:     "check the config files without starting or changing anything",
		ArgsUsage: "[PATH]",
		Description: "PATH is a file or a folder, as for --config. It takes the agent's flags and variables too.\n" +
			"The certificate is checked, and so is the key file if a setting names it or the data folder.",
		Flags:  append(flags, jsonFlag()),
		Before: wantArgs(0, 1),
		Action: func(c *cli.Context) error {
			sources.Path = cmp.Or(c.Args().First(), sources.Path)
			if err := agent.Validate(*sources); errors.As(err, new(config.UsageError)) {
				return misuse("%w", err)
			} else if err != nil {
				return err
			}
			return say(c, "The config is valid.")
		},
	}
}
