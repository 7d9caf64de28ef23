package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// The scripts are static: the library's own completion runs the command that it completes.
const (
	bashCompletion = `_swimd() {
	local word command="" words="" cur=${COMP_WORDS[COMP_CWORD]}
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -- ]] && return
		case "$command $word" in %s) command="$command $word" ;; esac
	done
	case $command in
%s	esac
	# Flags are offered only after a dash, so that file names are offered elsewhere.
	mapfile -t COMPREPLY < <(compgen -W "$words" -X "$([[ $cur == -* ]] || echo '-*')" -- "$cur")
}
complete -o default -F _swimd swimd
`
	zshCompletion = `#compdef swimd
_swimd() {
	local word command="" offers=()
	for word in "${(@)words[2,CURRENT-1]}"; do
		[[ $word == -- ]] && { _files; return }
		case "$command $word" in %s) command="$command $word" ;; esac
	done
	case $command in
%s	esac
	[[ $PREFIX == -* ]] || offers=("${(@)offers:#-*}")
	_describe swimd offers || _files
}
if [[ $funcstack[1] == _swimd ]]; then _swimd "$@"; else compdef _swimd swimd; fi
`
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print the completion script for bash, zsh or fish",
		ArgsUsage:   "SHELL",
		Description: "The packages install all three.\n\nExample: source <(swimd completion bash)",
		Before:      wantArgs(1, 1),
		Action: func(c *cli.Context) error {
			script, err := completion(newApp(), c.Args().First())
			if err == nil {
				_, err = fmt.Fprint(c.App.Writer, script)
			}
			return err
		},
	}
}

func completion(app *cli.App, shell string) (string, error) {
	switch shell {
	case "bash":
		return fillScript(app, bashCompletion, `words="%s"`, func(name, _ string) string { return name }), nil
	case "zsh":
		return fillScript(app, zshCompletion, "offers=(%s)", func(name, usage string) string {
			return "'" + name + ":" + strings.ReplaceAll(usage, "'", `'\''`) + "'"
		}), nil
	case "fish":
		return app.ToFishCompletion()
	}
	return "", misuse("there is no completion for %q: use bash, zsh or fish", shell)
}

// fillScript gives a script the pattern of all commands, and a case for each that assigns what may follow it.
func fillScript(app *cli.App, script, assign string, offer func(name, usage string) string) string {
	var paths []string
	var cases strings.Builder
	for path, command := range walk("", &cli.Command{Subcommands: app.Commands}) {
		offers := []string{offer("--help", "show help")}
		for _, sub := range command.VisibleCommands() {
			offers = append(offers, offer(sub.Name, sub.Usage))
		}
		for _, flag := range command.Flags {
			offers = append(offers, offer("--"+flag.Names()[0], flagUsage(flag)))
		}
		paths = append(paths, `"`+path+`"`)
		fmt.Fprintf(&cases, "\t\"%s\") %s ;;\n", path, fmt.Sprintf(assign, strings.Join(offers, " ")))
	}
	return fmt.Sprintf(script, strings.Join(paths, " | "), &cases)
}

func flagUsage(flag cli.Flag) string {
	return strings.ReplaceAll(flag.(cli.DocGenerationFlag).GetUsage(), "`", "")
}
