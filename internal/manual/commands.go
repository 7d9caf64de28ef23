package manual

import (
	"regexp"
	"strings"
)

// Commands returns the command lines of the page's examples, without comments.
// In a console block they are those after a prompt.
func (p Page) Commands() (commands []Command) {
	for _, text := range p.Blocks("sh") {
		for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", "")) {
			if line = strings.TrimSpace(comment.ReplaceAllString(line, "")); line != "" {
				commands = append(commands, Command{Line: line})
			}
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

// Command is a line for the shell, and the output that the page shows for it, if any.
type Command struct{ Line, Output string }

var comment = regexp.MustCompile(`(^|\s)#.*`)
