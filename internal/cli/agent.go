package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/internal/agent"
	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/gossip"
)

// exitNameTaken is sysexits' EX_CONFIG. The systemd unit does not restart after it.
const exitNameTaken = 78

// configFlags returns the agent's flags, and the sources that they fill.
func configFlags() (*config.Sources, []cli.Flag) {
	sources := &config.Sources{Flags: map[string][]string{}, Getenv: os.Getenv}
	flags := []cli.Flag{&cli.StringFlag{
		Name: "config", Usage: "a TOML `PATH`: a file, or a folder with swimd.toml and conf.d [$SWIMD_CONFIG]",
		DefaultText: config.SystemDir + ", if present", TakesFile: true, Destination: &sources.Path,
	}}
	for _, s := range config.Settings() {
		flags = append(flags, &cli.GenericFlag{Name: s.Flag, Usage: settingUsage(s), Value: settingFlag{s.Flag, sources.Flags}})
	}
	return sources, flags
}

func agentCommand() *cli.Command {
	sources, flags := configFlags()
	return &cli.Command{
		Name:  "agent",
		Usage: "run this host's member of the cluster",
		Description: "With no flags, it starts a cluster of one. A flag beats its variable, which beats the config file.\n" +
			"SIGINT leaves the cluster, SIGTERM announces a restart, and SIGHUP reloads the config.",
		Flags: flags,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return misuse("agent takes no arguments, and got %q: a seed goes after --join, and a file after --config", c.Args().First())
			}
			err := agent.Run(*sources, version(), os.Stderr)
			switch {
			case errors.As(err, new(config.UsageError)):
				return misuse("%w", err)
			case errors.As(err, new(*gossip.NameTakenError)):
				return cli.Exit(err, exitNameTaken)
			}
			return err
		},
	}
}

// settingFlag only collects. Parsing, variables and precedence are config's, so that a reload can repeat them.
type settingFlag struct {
	name  string
	given map[string][]string
}

func (f settingFlag) String() string { return "" }

func (f settingFlag) Set(value string) error {
	f.given[f.name] = append(f.given[f.name], value)
	return nil
}

func settingUsage(s config.Setting) string {
	usage := s.Help
	if s.Repeats {
		usage += " (repeats)"
	} else if s.Default != "" {
		usage += fmt.Sprintf(" (default: %s)", s.Default)
	}
	return fmt.Sprintf("%s [$%s]", usage, strings.Join(s.Variables, ", $"))
}
