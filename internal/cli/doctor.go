package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/display"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "test the network, keys, disk, clocks and DNS, and say what to change",
		ArgsUsage: "[MEMBER...]",
		Description: "It tests the paths to the members named, or else to a few members and seeds.\n" +
			"It works on an agent that could not join, and exits with 1 if a test failed.",
		Flags:  []cli.Flag{jsonFlag(), socketFlag()},
		Before: wantArgs(0, many),
		Action: func(c *cli.Context) error {
			findings, err := connect(c).Doctor(c.Context, c.Args().Slice()...)
			if err != nil {
				return err
			}
			if err := show(c, findings, display.Findings); err != nil {
				return err
			}
			failed := 0
			for _, f := range findings {
				if f.Verdict == api.VerdictFail {
					failed++
				}
			}
			if failed > 0 {
				return fmt.Errorf("%s failed", display.Count(failed, "test"))
			}
			return nil
		},
	}
}
