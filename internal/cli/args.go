package cli

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"
)

// flagsFirst rewrites a command line as COMMAND FLAGS -- ARGUMENTS, because the
// library would silently take a flag that follows an argument for an argument.
func flagsFirst(app *cli.App, args []string) []string {
	line, rest := []string{args[0]}, args[1:]
	var flags, arguments []string
	var command *cli.Command
	for len(rest) > 0 {
		word := rest[0]
		isFlag := len(word) > 1 && word[0] == '-'
		switch {
		case word == "--" && len(arguments) == 0 && command != nil && strings.Contains(command.ArgsUsage, " [-- COMMAND"):
			arguments = []string{""} // or the program would be taken for the argument that was forgotten
		case word == "--":
			arguments, rest = append(arguments, rest[1:]...), nil
		case isFlag && takesValue(app, command, word):
			if len(rest) == 1 {
				return append(line, word) // for the library to refuse
			}
			flags, rest = append(flags, rest[:2]...), rest[2:]
		case isFlag:
			flags, rest = append(flags, word), rest[1:]
		case command == nil && word == "help":
			flags, rest = append(flags, "--help"), rest[1:]
		case command == nil:
			line, rest = append(line, word), rest[1:]
			if command = app.Command(word); command == nil {
				return line
			}
		case len(arguments) == 0 && command.Command(word) != nil:
			line, rest, command = append(line, word), rest[1:], command.Command(word)
		case strings.HasPrefix(command.ArgsUsage, "-- COMMAND"): // from here on, flags are those of the program to run
			arguments, rest = rest, nil
		default:
			arguments, rest = append(arguments, word), rest[1:]
		}
	}
	if slices.Contains(flags, "--help") || slices.Contains(flags, "-h") {
		arguments = nil // or the library looks for help on them
	}
	return slices.Concat(line, flags, []string{"--"}, arguments)
}

// takesValue reports whether the next word belongs to this flag of command, or
// of any command if none has been named yet.
func takesValue(app *cli.App, command *cli.Command, word string) bool {
	if command == nil {
		return slices.ContainsFunc(app.Commands, func(c *cli.Command) bool { return takesValue(app, c, word) })
	}
	if slices.ContainsFunc(command.Subcommands, func(c *cli.Command) bool { return takesValue(app, c, word) }) {
		return true
	}
	return slices.ContainsFunc(command.Flags, func(f cli.Flag) bool {
		valued, ok := f.(cli.DocGenerationFlag)
		return ok && valued.TakesValue() && slices.Contains(f.Names(), strings.TrimLeft(word, "-"))
	})
}

// many is the most arguments of a command that takes any number.
const many = 1 << 30

// wantArgs returns a Before hook that checks the number of arguments. An empty
// one is most often a shell variable that was not set.
func wantArgs(least, most int) cli.BeforeFunc {
	return func(c *cli.Context) error {
		usage := strings.TrimSpace(c.Command.HelpName + " [flags] " + c.Command.ArgsUsage)
		switch {
		case c.NArg() < least:
			return misuse("an argument is missing: the usage is `%s`", usage)
		case c.NArg() > most:
			return misuse("the argument %q is one too many: the usage is `%s`", c.Args().Get(most), usage)
		case c.NArg() > 0 && c.Args().First() == "":
			return misuse("the argument is empty: the usage is `%s`", usage)
		}
		return nil
	}
}

// parsePairs reads KEY=VALUE words.
func parsePairs(words []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, word := range words {
		key, value, ok := strings.Cut(word, "=")
		if !ok || key == "" {
			return nil, misuse("%q is not of the form KEY=VALUE", word)
		}
		if !utf8.ValidString(word) { // JSON would change it without a word
			return nil, misuse("%q is not UTF-8 text: encode it, as base64 for example", word)
		}
		pairs[key] = value
	}
	return pairs, nil
}
