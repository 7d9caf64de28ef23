package cli

import (
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/display"
)

func kvCommand() *cli.Command {
	ifMatch := func() cli.Flag {
		return &cli.StringFlag{Name: "if-match", Usage: "only if this agent's copy of the key has this `VERSION`; it is not a lock"}
	}
	return &cli.Command{
		Name:  "kv",
		Usage: "read, write and follow the shared values",
		Description: "Any member takes writes, during a partition too. Of concurrent writes the later one wins,\n" +
			"and the others stay readable with `swimd kv get KEY --conflicts` until the key is written again.",
		Subcommands: []*cli.Command{{
			Name: "get", Usage: "print a value", ArgsUsage: "KEY", Before: wantKey(1), Action: getValue,
			Description: "A pipe or file gets the value's bytes and nothing else. A terminal gets them as text, with a newline.",
			Flags:       []cli.Flag{switchFlag("conflicts", "print all the concurrent versions, the winner first"), jsonFlag(), socketFlag()},
		}, {
			Name: "put", Usage: "write a value", ArgsUsage: "KEY [VALUE]", Before: wantKey(2), Action: putValue,
			Description: "The value is the argument, or all of --file or standard input. It returns once the value is on disk.",
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "file", Usage: "take the value from this `FILE`"},
				ifMatch(), switchFlag("if-absent", "only if this agent does not hold the key"), jsonFlag(), socketFlag(),
			},
		}, {
			Name: "delete", Usage: "delete a value", ArgsUsage: "KEY", Before: wantKey(1), Action: deleteValue,
			Flags: []cli.Flag{ifMatch(), jsonFlag(), socketFlag()},
		}, {
			Name: "list", Usage: "list the values, or those whose keys begin with a prefix", ArgsUsage: "[PREFIX]", Before: wantArgs(0, 1), Action: listValues,
			Flags: []cli.Flag{jsonFlag(), socketFlag()},
		}, {
			Name: "watch", Usage: "print those values, and then each change", ArgsUsage: "[PREFIX]", Before: wantArgs(0, 1), Action: watchValues,
			Description: "It outlasts a restart of the agent, and ends with Ctrl-C. To run a command after changes, use `swimd watch --prefix`.",
			Flags:       []cli.Flag{switchFlag("json", "print one line of JSON for each item"), socketFlag()},
		}},
	}
}

// wantKey is wantArgs for a command whose first argument is a key.
func wantKey(most int) cli.BeforeFunc {
	return func(c *cli.Context) error {
		if err := wantArgs(1, most)(c); err != nil {
			return err
		}
		switch err := api.CheckKey(c.Args().First()); {
		case err != nil:
			return misuse("%v", err)
		case c.IsSet("if-match") && c.String("if-match") == "": // or an unset shell variable would lift the condition
			return misuse("--if-match is empty: give the version that `swimd kv get KEY --json` prints")
		}
		return nil
	}
}

func conditionOf(c *cli.Context) client.Condition {
	return client.Condition{IfMatch: c.String("if-match"), IfAbsent: c.Bool("if-absent")}
}

func getValue(c *cli.Context) error {
	key := c.Args().First()
	if c.Bool("conflicts") {
		versions, err := connect(c).Versions(c.Context, key)
		if err != nil {
			return err
		}
		return show(c, versions, display.Versions)
	}
	value, err := connect(c).GetValue(c.Context, key)
	if err != nil {
		return err
	}
	if value.Conflicts > 0 && !c.Bool("json") {
		warn("this value won over %s, which --conflicts shows; the next write of the key settles it", display.Count(value.Conflicts, "concurrent version"))
	}
	winner := api.Winner{Key: key, Data: api.NewData(value.Bytes), Version: value.Version, Conflicts: value.Conflicts}
	return show(c, winner, func(api.Winner) string {
		if term.IsTerminal(int(os.Stdout.Fd())) {
			return display.Value(value.Bytes)
		}
		return string(value.Bytes)
	})
}

func putValue(c *cli.Context) error {
	if c.IsSet("if-match") && c.Bool("if-absent") {
		return misuse("--if-match and --if-absent cannot both hold: give one")
	}
	value, err := valueToPut(c)
	if err != nil {
		return err
	}
	written := api.Written{Key: c.Args().First()}
	if written.Version, err = connect(c).PutValue(c.Context, written.Key, value, conditionOf(c)); err != nil {
		return err
	}
	return show(c, written, func(w api.Written) string { return display.Text("Wrote "+w.Key+" as version "+w.Version) + "\n" })
}

func valueToPut(c *cli.Context) ([]byte, error) {
	switch {
	case c.NArg() == 2 && c.IsSet("file"):
		return nil, misuse("the value is given twice: leave out the argument or --file")
	case c.NArg() == 2:
		return []byte(c.Args().Get(1)), nil
	case c.IsSet("file"):
		return readLimited(c.String("file"), "value", api.MaxValue)
	case term.IsTerminal(int(os.Stdin.Fd())):
		warn("what you type is the value; end with Ctrl-D")
	}
	return readLimited("-", "value", api.MaxValue)
}

func deleteValue(c *cli.Context) error {
	if err := connect(c).DeleteValue(c.Context, c.Args().First(), conditionOf(c)); err != nil {
		return err
	}
	return say(c, "Deleted %s", c.Args().First())
}

func listValues(c *cli.Context) error {
	values, err := connect(c).Values(c.Context, c.Args().First())
	if err != nil {
		return err
	}
	return show(c, values, display.Values)
}

func watchValues(c *cli.Context) error {
	return printFeed(c, client.FeedFilter{Kinds: []string{"kv"}, Prefixes: c.Args().Slice()}, display.ItemWithValues)
}
