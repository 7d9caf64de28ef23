package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/client"
)

// feedFlags are the filters that events and watch share.
func feedFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("kind", "only this `KIND`: member or service"),
		listFlag("service", "of the services, only the one with this `NAME`"),
		&cli.StringFlag{Name: "since", Usage: "resume after the item with this `CURSOR`"},
	}
}

func feedFilter(c *cli.Context) client.FeedFilter {
	return client.FeedFilter{Kinds: c.StringSlice("kind"), Services: c.StringSlice("service"), Since: c.String("since")}
}
