package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"
)

// version is what the go command stamped on the binary: a tag, or a commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func versionCommand() *cli.Command {
	type build struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}
	return &cli.Command{
		Name:   "version",
		Usage:  "print this program's version",
		Flags:  []cli.Flag{jsonFlag()},
		Before: wantArgs(0, 0),
		Action: func(c *cli.Context) error {
			return show(c, build{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}, func(b build) string {
				return fmt.Sprintf("swimd %s %s %s\n", b.Version, b.Go, b.Platform)
			})
		},
	}
}
