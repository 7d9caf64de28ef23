package demo

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/swimd/swimd/httpapi/api"
)

const (
	prompt    = "> "
	clearLine = "\r\x1b[K"

	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
)

var colourOfItem = map[api.ItemType]string{
	api.MemberFailed: red, api.ServiceDown: red,
	api.MemberJoined: green, api.MemberAlive: green, api.ServiceUp: green,
	api.MemberSuspect: yellow, api.MemberLeft: yellow,
}

// screen lets the feed and the commands write whole lines above one prompt.
type screen struct {
	out                 *os.File
	interactive, colour bool

	mu       sync.Mutex
	prompted bool
}

func newScreen(in, out *os.File) *screen {
	terminal := term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
	return &screen{
		out:         out,
		interactive: terminal && term.IsTerminal(int(in.Fd())),
		colour:      terminal && os.Getenv("NO_COLOR") == "",
	}
}

func (s *screen) print(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.prompted {
		fmt.Fprint(s.out, clearLine+text+"\n"+prompt)
	} else {
		fmt.Fprintln(s.out, text)
	}
}

func (s *screen) heading(text string) { s.print(s.styled(bold, text)) }

func (s *screen) item(kind api.ItemType, line string) { s.print(s.styled(colourOfItem[kind], line)) }

func (s *screen) styled(style, text string) string {
	if !s.colour || style == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// setPrompt shows or hides the prompt.
func (s *screen) setPrompt(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if on = on && s.interactive; on == s.prompted {
		return
	}
	s.prompted = on
	fmt.Fprint(s.out, clearLine)
	if on {
		fmt.Fprint(s.out, prompt)
	}
}
