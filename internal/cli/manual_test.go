package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/internal/manual"
)

// flagNames has the flags of a command and of those below it, with their dashes.
func flagNames(command *cli.Command) (names []string) {
	for _, c := range walk("", command) {
		for _, flag := range c.Flags {
			for _, name := range flag.Names() {
				names = append(names, "--"+name)
			}
		}
	}
	return names
}

func TestTheReferenceHasEachCommandAndFlagOnce(t *testing.T) {
	page, app := manual.Read(t, "docs/commands.md"), newApp()
	column := func(heading, title string, word int) (words []string) {
		for _, entry := range page.Section(heading).Entries(title) {
			words = append(words, strings.Fields(entry.Name)[word])
		}
		return words
	}
	names := func(commands []*cli.Command) (names []string) {
		for _, command := range commands {
			names = append(names, command.Name)
		}
		return names
	}
	manual.Compare(t, page.Path, column("Commands", "Command", 0), names(app.VisibleCommands()))

	// These are described elsewhere: the agent's as the keys of configuration.md.
	borrows := map[string]string{"run": "register", "watch": "events", "agent": "agent", "validate": "agent"}
	for _, command := range app.VisibleCommands() {
		shared := []string{"--json", "--socket"}
		if lender := app.Command(borrows[command.Name]); lender != nil {
			shared = append(shared, flagNames(lender)...)
		}
		own := slices.DeleteFunc(flagNames(command), func(name string) bool { return slices.Contains(shared, name) })
		manual.Compare(t, page.Path+"#"+command.Name, column(command.Name, "Flag", 0), own)
		manual.Compare(t, page.Path+"#"+command.Name, column(command.Name, "Command", 1), names(command.Subcommands))
	}
}

// The examples in blocks are run by internal/manual/reader.
func TestCommandsInTheManualsProseExist(t *testing.T) {
	app, mention := newApp(), regexp.MustCompile(`^swimd ([a-z]+)`)
	for _, page := range manual.Pages(t) {
		for _, section := range page.Sections {
			for _, span := range manual.Code(section.Text) {
				match := mention.FindStringSubmatch(span)
				if match == nil {
					continue
				}
				command := app.Command(match[1])
				if command == nil || slices.ContainsFunc(strings.Fields(span), func(word string) bool {
					return strings.HasPrefix(word, "--") && word != "--" && !slices.Contains(flagNames(command), word)
				}) {
					t.Errorf("%s has `%s`, which swimd would refuse", page.Path, span)
				}
			}
		}
	}
}
