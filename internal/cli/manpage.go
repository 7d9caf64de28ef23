package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

const manEnd = `.SH SIGNALS
SIGINT makes an agent leave the cluster, SIGTERM announces a restart, and SIGHUP reloads its files.
.SH FILES
.TP
/etc/swimd/swimd.toml, /etc/swimd/conf.d/*.toml
The settings. Each flag of the agent is also a key.
.TP
/var/lib/swimd/keyring
The cluster's keys.
.TP
/run/swimd/api.sock
The API.
.SH EXIT STATUS
0 if done, 1 if failed, 2 if misused, and 78 if another live agent has this one's name.
.SH SEE ALSO
The manual in /usr/share/doc/swimd.
`

var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n\n", "\n.PP\n\\&", "\n", "\n\\&", "\t", " ")

// manpageCommand is for packaging. The library's ToMan would leave out descriptions and variables.
func manpageCommand() *cli.Command {
	return &cli.Command{
		Name: "manpage", Hidden: true, Before: wantArgs(0, 0),
		Action: func(c *cli.Context) error {
			_, err := fmt.Fprint(c.App.Writer, manpage(newApp()))
			return err
		},
	}
}

func manpage(app *cli.App) string {
	var page strings.Builder
	put := func(format, text string) { fmt.Fprintf(&page, format, roff.Replace(strings.TrimSpace(text))) }
	put(".TH SWIMD 1 \"\" \"%s\"\n.ad l\n", app.Version)
	put(".SH NAME\nswimd \\- %s\n", app.Usage)
	put(".SH SYNOPSIS\n%s\n", app.UsageText)
	put(".SH DESCRIPTION\n%s\n.SH COMMANDS\n", app.Description)
	for _, top := range app.VisibleCommands() {
		for path, command := range walk(top.Name, top) {
			put(".SS %s\n", path+" "+command.ArgsUsage)
			put("%s\n", command.Usage+".\n\n"+command.Description)
			for _, flag := range command.Flags {
				spelling, usage, _ := strings.Cut(flag.String(), "\t")
				put(".TP\n.B %s\n", spelling)
				put("\\&%s\n", usage)
			}
		}
	}
	return page.String() + manEnd
}
