package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/display"
)

func servicesCommand() *cli.Command {
	return &cli.Command{
		Name:      "services",
		Usage:     "list the services, or one service's instances",
		ArgsUsage: "[NAME]",
		Flags: []cli.Flag{
			switchFlag("all", "with a name: unhealthy instances too"),
			listFlag("tag", "with a name: only instances with this `TAG`"),
			switchFlag("local", "this member's instances, with what their checks last said"),
			jsonFlag(), socketFlag(),
		},
		Before: wantArgs(0, 1),
		Action: func(c *cli.Context) error {
			switch {
			case c.IsSet("tag") && (c.Bool("local") || !c.Args().Present()):
				return misuse("--tag narrows one service's instances: the usage is `swimd services NAME --tag TAG`")
			case c.Bool("local"):
				return showLocalInstances(c)
			case c.Args().Present():
				return showInstances(c)
			}
			services, err := connect(c).Services(c.Context)
			if err != nil {
				return err
			}
			return show(c, services, display.Services)
		},
	}
}

func showInstances(c *cli.Context) error {
	name, filter := c.Args().First(), client.InstanceFilter{Tags: c.StringSlice("tag"), All: c.Bool("all")}
	instances, err := connect(c).Instances(c.Context, name, filter)
	if err != nil {
		return err
	}
	if len(instances) == 0 && !filter.All && !c.Bool("json") {
		warn("no healthy instance of %s matches; --all also lists the unhealthy ones", name)
	}
	return show(c, instances, display.Instances)
}

func showLocalInstances(c *cli.Context) error {
	instances, err := connect(c).LocalInstances(c.Context)
	if err != nil {
		return err
	}
	instances = slices.DeleteFunc(instances, func(in api.LocalInstance) bool {
		return c.Args().Present() && !strings.EqualFold(cmp.Or(in.Name, in.ID), c.Args().First())
	})
	return show(c, instances, display.LocalInstances)
}
