package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/demo"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "run a small cluster on this machine, to query and to break",
		Description: "Starts five agents and some sample services on loopback, and shows the live feed.\n" +
			"It needs no root, and Ctrl-C removes everything.",
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "http-port", Value: config.DefaultHTTPPort, Usage: "the first agent's HTTP `PORT`, if it is free"},
			&cli.IntFlag{Name: "dns-port", Value: config.DefaultDNSPort, Usage: "the first agent's DNS `PORT`, if it is free"},
		},
		Before: wantArgs(0, 0),
		Action: func(c *cli.Context) error {
			// Whatever ends the demo, a closed terminal or pipe included, must let it clean up.
			ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
			defer stop()
			signal.Ignore(syscall.SIGTTIN) // in the background, reading the terminal should fail and not stop the demo
			return demo.Run(ctx, demo.Config{HTTPPort: c.Int("http-port"), DNSPort: c.Int("dns-port"), In: os.Stdin, Out: os.Stdout})
		},
	}
}
