package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/display"
)

func membersCommand() *cli.Command {
	return &cli.Command{
		Name:        "members",
		Usage:       "list the members, or show one and why it has its status",
		ArgsUsage:   "[NAME]",
		Description: "With a name, says who accused the member, when, what each witness tried, and the cause.",
		Flags: []cli.Flag{
			listFlag("status", "only members with this `STATUS`: alive, suspect, failed or left"),
			listFlag("tag", "only members with the tag `KEY=VALUE`, or with any value of KEY"),
			jsonFlag(), socketFlag(),
		},
		Before: wantArgs(0, 1),
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return showMember(c)
			}
			members, err := connect(c).Members(c.Context, client.MemberFilter{Statuses: c.StringSlice("status"), Tags: c.StringSlice("tag")})
			if err != nil {
				return err
			}
			return show(c, members, display.Members)
		},
	}
}

func showMember(c *cli.Context) error {
	if c.IsSet("status") || c.IsSet("tag") {
		return misuse("--status and --tag narrow the list: leave them out, or leave out the name")
	}
	member, err := connect(c).Member(c.Context, c.Args().First())
	if err != nil {
		return err
	}
	return show(c, member, display.Member)
}
