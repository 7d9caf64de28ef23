package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/internal/display"
)

func tagsCommand() *cli.Command {
	return &cli.Command{
		Name:        "tags",
		Usage:       "show, set or delete this member's tags",
		ArgsUsage:   "[KEY=VALUE...]",
		Description: "Prints the tags as they are afterwards.\n\nExample: swimd tags zone=a role=db --delete canary",
		Flags:       []cli.Flag{listFlag("delete", "delete the tag with this `KEY`"), jsonFlag(), socketFlag()},
		Action: func(c *cli.Context) error {
			patch, err := parseTagPatch(c)
			if err != nil {
				return err
			}
			tags, err := applyTagPatch(c, patch)
			if err != nil {
				return err
			}
			return show(c, tags, display.Tags)
		},
	}
}

func applyTagPatch(c *cli.Context, patch map[string]*string) (map[string]string, error) {
	if len(patch) > 0 {
		return connect(c).PatchTags(c.Context, patch)
	}
	self, err := connect(c).Self(c.Context)
	return self.Tags, err
}

func parseTagPatch(c *cli.Context) (map[string]*string, error) {
	pairs, err := parsePairs(c.Args().Slice())
	if err != nil {
		return nil, err
	}
	patch := map[string]*string{}
	for key, value := range pairs {
		patch[key] = &value
	}
	for _, key := range c.StringSlice("delete") {
		if patch[key] != nil {
			return nil, misuse("the tag %q is both set and deleted: choose one", key)
		}
		patch[key] = nil
	}
	return patch, nil
}
