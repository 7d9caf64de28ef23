package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
)

const (
	runInterval = time.Second
	// agentPatience is how long a stalled agent may delay the start of the command.
	agentPatience = 2 * time.Second
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "run a command, registered while it lives and its port answers",
		ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Description: "Signals are passed to the command, and its exit status is passed back.\n\n" +
			"Example: swimd run --service web --port 8080 -- python3 -m http.server 8080",
		Flags: slices.Concat(
			[]cli.Flag{
				&cli.StringFlag{Name: "service", Aliases: []string{"name"}, Usage: "the service's `NAME`", DefaultText: "none; required"},
				&cli.StringFlag{Name: "id", Usage: "the instance's `ID`", DefaultText: "NAME-PORT-PID"},
			},
			registrationFlags(runInterval.String()),
			[]cli.Flag{socketFlag()},
		),
		Before: wantArgs(1, many),
		Action: run,
	}
}

func run(c *cli.Context) error {
	registration, err := parseRunRegistration(c)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(c.Args().First()); err != nil {
		return cannotRun(err)
	}
	// With the pid in it, a second copy that fails to bind cannot take the first one's registration with it.
	id := cmp.Or(c.String("id"), fmt.Sprintf("%s-%d-%d", registration.Name, registration.Port, os.Getpid()))
	ctx, release := context.WithCancel(c.Context)
	defer release()
	if err := holdInBackground(ctx, connect(c), id, registration); err != nil {
		return err
	}
	return supervise(exec.Command(c.Args().First(), c.Args().Tail()...))
}

// parseRunRegistration checks the port unless another check was named. UDP has no handshake to check.
func parseRunRegistration(c *cli.Context) (api.Registration, error) {
	if c.String("service") == "" {
		return api.Registration{}, misuse("--service is missing: give the name that callers will ask for")
	}
	r, err := parseRegistration(c)
	if !namesCheck(c) && !strings.EqualFold(r.Protocol, "udp") {
		r.Check = cmp.Or(r.Check, &api.Check{})
		r.Check.TCP = fmt.Sprintf(":%d", r.Port)
	}
	if r.Check != nil && r.Check.HTTP+r.Check.TCP != "" {
		r.Check.Interval = cmp.Or(r.Check.Interval, api.Duration(runInterval))
	}
	return r, err
}

// holdInBackground holds the instance until ctx ends. It returns an error only
// if the agent refuses at once: a service must be able to start without its agent.
func holdInBackground(ctx context.Context, agent *client.Client, id string, r api.Registration) error {
	tried, refusal := make(chan struct{}), make(chan error)
	markTried, away := sync.OnceFunc(func() { close(tried) }), false
	go func() {
		err := agent.Hold(ctx, id, r, func(outage error) {
			if outage != nil {
				warn("%v; %s will be registered as soon as it answers", outage, r.Name)
			} else if away {
				warn("%s is registered", r.Name)
			}
			away = outage != nil
			markTried()
		})
		select {
		case refusal <- err:
		case <-tried:
			if ctx.Err() == nil {
				warn("%v; the command goes on, unregistered", err)
			}
		}
	}()
	defer markTried()
	select {
	case err := <-refusal:
		return err
	case <-tried:
	case <-time.After(agentPatience):
	}
	return nil
}
