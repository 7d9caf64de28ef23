package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/client"
)

// feedFlags are the filters that events and watch share.
func feedFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("kind", "only this `KIND`: member, service or event; the default is the first two"),
		listFlag("service", "of the services, only the one with this `NAME`"),
		listFlag("topic", "published events whose topic matches this `PATTERN`, in which * is any text"),
		&cli.StringFlag{Name: "since", Usage: "resume after the item with this `CURSOR`, which --json prints; oldest replays the retained events"},
	}
}

func feedFilter(c *cli.Context) client.FeedFilter {
	return client.FeedFilter{Kinds: c.StringSlice("kind"), Services: c.StringSlice("service"), Topics: c.StringSlice("topic"), Since: c.String("since")}
}
