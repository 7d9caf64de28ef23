package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/health"
)

func registerCommand() *cli.Command {
	return &cli.Command{
		Name:      "register",
		Usage:     "add an instance of a service to this member",
		ArgsUsage: "ID",
		Description: "The instance outlasts a restart of the agent. Registering an id again replaces it.\n\n" +
			"Example: swimd register web --port 8080 --check-http /healthz",
		Flags: slices.Concat(
			[]cli.Flag{&cli.StringFlag{Name: "service", Aliases: []string{"name"}, Usage: "the service's `NAME`", DefaultText: "the id"}},
			registrationFlags(health.DefaultInterval.String()),
			[]cli.Flag{switchFlag("hold", "stay running, and remove the instance on exit"), jsonFlag(), socketFlag()},
		),
		Before: func(c *cli.Context) error {
			if c.String("service") != "" {
				return wantArgs(0, 1)(c)
			}
			return wantArgs(1, 1)(c)
		},
		Action: register,
	}
}

func register(c *cli.Context) error {
	id := cmp.Or(c.Args().First(), c.String("service"))
	registration, err := parseRegistration(c)
	if err != nil {
		return err
	}
	if c.Bool("hold") {
		return hold(c, id, registration)
	}
	instance, err := connect(c).Register(c.Context, id, registration)
	if err != nil {
		return err
	}
	return show(c, instance, func(in api.LocalInstance) string {
		text := fmt.Sprintf("Registered %s on port %d.", in.ID, in.Port)
		if !in.Healthy {
			text += " It is in answers once its check passes: see `swimd services --local`."
		}
		return text + "\n"
	})
}

func hold(c *cli.Context, id string, registration api.Registration) error {
	announce := sync.OnceValue(func() error { return say(c, "Holding %s on port %d until Ctrl-C.", id, registration.Port) })
	return untilInterrupted(c, func(ctx context.Context, notify client.Notify) error {
		return connect(c).Hold(ctx, id, registration, func(outage error) {
			if notify(outage); outage == nil {
				_ = announce() // the instance is held whether or not anyone reads this
			}
		})
	})
}

func deregisterCommand() *cli.Command {
	return &cli.Command{
		Name:      "deregister",
		Usage:     "remove an instance from this member",
		ArgsUsage: "ID",
		Flags:     []cli.Flag{jsonFlag(), socketFlag()},
		Before:    wantArgs(1, 1),
		Action: func(c *cli.Context) error {
			if err := connect(c).Deregister(c.Context, c.Args().First()); err != nil {
				return err
			}
			return say(c, "Deregistered %s.", c.Args().First())
		},
	}
}
