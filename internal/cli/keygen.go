package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/internal/config"
)

func keygenCommand() *cli.Command {
	return &cli.Command{
		Name:        "keygen",
		Usage:       "print a new cluster key",
		Description: "Every member of a cluster needs the same key file.\n\nExample: (umask 077; swimd keygen > keyring)",
		Before:      wantArgs(0, 0),
		Action:      func(c *cli.Context) error { return say(c, "%s", config.NewKey()) },
	}
}
