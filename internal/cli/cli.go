// Package cli owns the command line: flags, tables, messages and exit statuses.
//
// Every command but agent and validate reaches the agent through httpapi/client alone, so
// whatever a command can do, a program can do too.
package cli

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/internal/display"
)

const (
	exitFailed  = 1
	exitMisused = 2
)

// Main runs the command that args name, and returns its exit status.
// A command picks a status of its own with cli.Exit.
func Main(args []string) int {
	app := newApp()
	err := app.Run(flagsFirst(app, args))
	if err == nil {
		return 0
	}
	if err.Error() != "" {
		warn("%v", err)
	}
	if coder, ok := errors.AsType[cli.ExitCoder](err); ok {
		return coder.ExitCode()
	}
	return exitFailed
}

func newApp() *cli.App {
	app := &cli.App{
		Name:        "swimd",
		Usage:       "cluster membership and service discovery, over DNS and HTTP",
		UsageText:   "swimd COMMAND [flags] [arguments]",
		Description: "New here? `swimd demo` starts a cluster on this machine and shows what to try.",
		Version:     version(),
		Commands: []*cli.Command{
			agentCommand(), demoCommand(), keygenCommand(),
			membersCommand(), servicesCommand(), eventsCommand(), publishCommand(), consumeCommand(), groupsCommand(), statusCommand(), doctorCommand(),
			registerCommand(), deregisterCommand(), runCommand(), watchCommand(),
			kvCommand(),
			tagsCommand(), drainCommand(),
			joinCommand(), leaveCommand(), forgetCommand(),
			keysCommand(), validateCommand(), reloadCommand(),
			versionCommand(), completionCommand(), manpageCommand(), guardCommand(),
		},
		Action:                    unknownCommand,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // Main exits, not the library
		DisableSliceFlagSeparator: true,                         // a comma in a tag is a comma
		HideHelpCommand:           true,
	}
	for _, command := range walk("", &cli.Command{Subcommands: app.Commands}) {
		if len(command.Subcommands) > 0 && command.Action == nil {
			command.Action = missingSubcommand
		}
		command.HideHelpCommand = true // or a service could not be called "help"
		command.OnUsageError = usageError
	}
	return app
}

func unknownCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	name := c.Args().First()
	return misuse("there is no command %q. %s `swimd --help` lists them all", name, cli.SuggestCommand(c.App.Commands, name))
}

// missingSubcommand does not repeat the word that it found, which after `keys` may be a key.
func missingSubcommand(c *cli.Context) error {
	var names []string
	for _, sub := range c.Command.VisibleCommands() {
		names = append(names, sub.Name)
	}
	return misuse("`%s` takes one of %s", c.Command.HelpName, strings.Join(names, ", "))
}

// flagWording spells flags as the help does, where package flag has its own way.
var flagWording = strings.NewReplacer(
	"flag provided but not defined: -", "there is no flag --",
	"flag needs an argument: -", "a value is missing after --",
	" for flag -", " for --",
	": parse error", " (a number looks like 80, and a duration like 10s)",
)

func usageError(c *cli.Context, err error, _ bool) error {
	return misuse("%s: see `%s --help`", flagWording.Replace(err.Error()), c.Command.HelpName)
}

// misuse is the error of a command line that makes no sense.
func misuse(format string, args ...any) error {
	return cli.Exit(fmt.Errorf(format, args...), exitMisused)
}

// warn writes one line to standard error.
func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "swimd:", display.Text(fmt.Sprintf(format, args...)))
}

// walk yields a command and all below it, each with its path, such as " keys list".
func walk(path string, command *cli.Command) iter.Seq2[string, *cli.Command] {
	return func(yield func(string, *cli.Command) bool) {
		if !yield(path, command) {
			return
		}
		for _, sub := range command.VisibleCommands() {
			for path, below := range walk(path+" "+sub.Name, sub) {
				if !yield(path, below) {
					return
				}
			}
		}
	}
}
