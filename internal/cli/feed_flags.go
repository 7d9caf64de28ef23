package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/client"
)

// feedFlags are the filters that events and watch share.
func feedFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("kind", "only this `KIND`: member, service, event or kv; the default is the first two"),
		listFlag("service", "of the services, only the one with this `NAME`"),
		listFlag("topic", "published events whose topic matches this `PATTERN`, in which * is any text"),
		listFlag("prefix", "shared values whose keys begin with this `TEXT`"),
		&cli.StringFlag{Name: "since", Usage: "resume after the item with this `CURSOR`, which --json prints; oldest replays the retained events"},
	}
}

func feedFilter(c *cli.Context) client.FeedFilter {
	return client.FeedFilter{
		Kinds: c.StringSlice("kind"), Services: c.StringSlice("service"), Topics: c.StringSlice("topic"), Prefixes: c.StringSlice("prefix"), Since: c.String("since"),
	}
}
