package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/display"
)

func socketFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "socket", EnvVars: []string{"SWIMD_SOCKET"},
		Usage: "the `PATH` of the agent's socket", DefaultText: "the user's agent, else the system's",
	}
}

func jsonFlag() cli.Flag { return switchFlag("json", "print JSON") }

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func listFlag(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, KeepSpace: true}
}

// connect returns a client of the local agent.
func connect(c *cli.Context) *client.Client {
	if path := c.String("socket"); path != "" {
		return client.Unix(path)
	}
	return client.Unix(config.SocketPaths()...)
}

// show prints an answer as JSON if that was asked for, and else as text.
func show[T any](c *cli.Context, answer T, text func(T) string) error {
	if c.Bool("json") {
		return display.JSON(c.App.Writer, answer, "  ")
	}
	_, err := fmt.Fprint(c.App.Writer, text(answer))
	return err
}

// say prints what a command that has no answer did.
func say(c *cli.Context, format string, args ...any) error {
	if c.Bool("json") {
		return display.JSON(c.App.Writer, struct{}{}, "")
	}
	_, err := fmt.Fprintln(c.App.Writer, display.Text(fmt.Sprintf(format, args...)))
	return err
}
