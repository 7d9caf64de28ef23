package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/display"
	"github.com/swimd/swimd/internal/keys"
	"github.com/swimd/swimd/internal/textfile"
)

func keysCommand() *cli.Command {
	change := func(action api.KeyAction, usage, args string, least, most int) *cli.Command {
		flags := []cli.Flag{
			switchFlag("force", "go on without members that cannot take part, which may shut them out"),
			switchFlag("json", "print one line of JSON for each step"), socketFlag(),
		}
		return &cli.Command{
			Name: string(action), Usage: usage, ArgsUsage: args, Flags: flags,
			Before: wantSecretArgs(least, most),
			Action: func(c *cli.Context) error { return changeKeys(c, action) },
		}
	}
	return &cli.Command{
		Name:  "keys",
		Usage: "list or change the keys of every member",
		Description: "Keys are shown and named by their fingerprints. `swimd keys rotate` is all that most clusters need.\n" +
			"A change can be interrupted and run again.",
		Subcommands: []*cli.Command{
			{Name: "list", Usage: "count the members that hold each key", Flags: []cli.Flag{jsonFlag(), socketFlag()}, Before: wantSecretArgs(0, 0), Action: listKeys},
			change(api.KeyRotate, "install a new key, use it, and remove all others", "", 0, 0),
			change(api.KeyInstall, "add the key in a file, or on standard input", "[FILE]", 0, 1),
			change(api.KeyUse, "seal with an installed key", "FINGERPRINT", 1, 1),
			change(api.KeyRemove, "remove a key that no member seals with", "FINGERPRINT", 1, 1),
		},
	}
}

// wantSecretArgs is wantArgs, but never repeats an argument: it may be a key.
func wantSecretArgs(least, most int) cli.BeforeFunc {
	return func(c *cli.Context) error {
		if c.NArg() > most {
			return misuse("there are too many arguments: see `%s --help`", c.Command.HelpName)
		}
		return wantArgs(least, most)(c)
	}
}

func listKeys(c *cli.Context) error {
	list, err := connect(c).Keys(c.Context)
	if err != nil {
		return err
	}
	if !c.Bool("json") {
		for _, absent := range list.Absent {
			warn("%s is not counted: %s", absent.Member, absent.Reason)
		}
	}
	return show(c, list, display.Keys)
}

func changeKeys(c *cli.Context, action api.KeyAction) (err error) {
	change := api.KeyChange{Action: action, Force: c.Bool("force")}
	if action != api.KeyInstall {
		change.Fingerprint = c.Args().First()
	} else if change.Key, err = readKey(c.Args().First()); err != nil {
		return err
	}
	if err := keys.CheckChange(change); err != nil {
		return misuse("%w", err)
	}
	var printErr error // a closed pipe is no reason to stop half-way
	err = connect(c).ChangeKeys(c.Context, change, func(p api.KeyProgress) {
		if c.Bool("json") {
			printErr = display.JSON(c.App.Writer, p, "")
		} else {
			printErr = say(c, "%s", display.KeyProgress(p))
		}
	})
	if err != nil {
		return err
	}
	return printErr
}

// readKey takes no key from the command line, which every user of the host can read.
func readKey(path string) (string, error) {
	var text []byte
	var err error
	name := path
	if path == "" || path == "-" {
		name = "standard input"
		text, err = textfile.ReadFrom(os.Stdin)
	} else {
		text, err = textfile.Read(path)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("cannot read that file (%w): give the path of a key file, never the key itself", failed.Err)
	} else if err != nil {
		return "", err
	}
	ring, err := keys.Parse(name, string(text))
	if err != nil {
		return "", err
	}
	if n := len(ring.GetKeys()); n > 1 {
		return "", fmt.Errorf("%s holds %d keys: install one at a time", name, n)
	}
	return keys.Encode(ring.GetPrimaryKey()), nil
}
