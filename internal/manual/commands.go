package manual

import (
	"regexp"
	"strings"
)

// Commands returns the command lines of the page's examples, without comments.
// In a console block they are those after a prompt.
func (p Page) Commands() (commands []Command) {
	for _, text := range p.Blocks("sh") {
		for _, line := range ShellLines(text) {
			commands = append(commands, Command{Line: line})
		}
	}
	for _, text := range p.Blocks("console") {
		for _, exchange := range strings.Split("\n"+text, "\n$ ")[1:] {
			line, output, _ := strings.Cut(exchange, "\n")
			commands = append(commands, Command{line, output})
		}
	}
	return commands
}

// ShellLines returns the commands of a script, each on one line and without comments.
func ShellLines(script string) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", "")) {
		if line = strings.TrimSpace(comment.ReplaceAllString(line, "")); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Command is a line for the shell, and the output that the page shows for it, if any.
type Command struct{ Line, Output string }

var comment = regexp.MustCompile(`(^|\s)#.*`)
