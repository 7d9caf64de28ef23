//go:build e2e

package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/chromium"
)

// tab is a page in a Chromium of its own. Anything on its console fails the
// test: an exception, a breach of the security policy, a file that is missing.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// outage is how the console starts to report a request that failed.
const outage = "Failed to load resource"

// newTab starts a browser. Messages that hold an excused text do not fail the test.
func newTab(t *testing.T, excused ...string) *tab {
	t.Helper()
	ctx, stop, err := chromium.NewTab(context.Background())
	must(t, err)
	console, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range console {
			if err != nil {
				return
			}
			if !slices.ContainsFunc(excused, func(text string) bool { return strings.Contains(message.Text, text) }) {
				t.Errorf("console: %v (%s)", message, message.URL)
			}
		}
	}()
	t.Cleanup(func() {
		stop()
		<-read
	})
	b := &tab{t, ctx}
	b.resize(1280, 800)
	b.prefer("light")
	return b
}

// open shows an agent's page, and waits until it is live.
func open(t *testing.T, addr string) *tab {
	t.Helper()
	return newTab(t).visit(addr).wait("#connection", "Live")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, agenttest.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	must(b.t, err)
	return result
}

func call[P, R any](b *tab, command cdp.Command[P, R], params P) R {
	b.t.Helper()
	return run(b, func(ctx context.Context, _ *chromedp.Target) (R, error) { return chromedp.Call(ctx, command, params) })
}

func eval[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
}

func (b *tab) visit(addr string) *tab {
	b.t.Helper()
	run(b, chromedp.Navigate("http://"+addr))
	return b
}

func (b *tab) resize(width, height int64) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(width, height))
}

// prefer sets the system's colour scheme.
func (b *tab) prefer(scheme string) {
	b.t.Helper()
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
}

func (b *tab) click(selector string) *tab {
	b.t.Helper()
	run(b, chromedp.Click(chromedp.CSS(selector)))
	return b
}

// press types keys. A key's character comes with its keydown, as from a real
// keyboard, so that a page which handles the key does not get the character too.
func (b *tab) press(keys ...string) *tab {
	b.t.Helper()
	for _, key := range strings.Join(keys, "") {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		call(b, input.DispatchKeyEvent, *down)
		call(b, input.DispatchKeyEvent, *up)
	}
	return b
}

// text is what the visible elements that match show, with one space between words.
func (b *tab) text(selector string) string {
	b.t.Helper()
	shown := eval[string](b, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join(' ')`, selector)
	return strings.Join(strings.Fields(shown), " ")
}

// wait waits until the elements' text matches a regular expression.
func (b *tab) wait(selector, pattern string) *tab {
	b.t.Helper()
	want := regexp.MustCompile(pattern)
	agenttest.Eventually(b.t, func() error {
		if got := b.text(selector); !want.MatchString(got) {
			return fmt.Errorf("%s shows %q, which does not match %q", selector, got, pattern)
		}
		return nil
	})
	return b
}

// waitTrue waits until a JavaScript expression holds.
func (b *tab) waitTrue(expression string) *tab {
	b.t.Helper()
	agenttest.Eventually(b.t, func() error {
		if !eval[bool](b, "Boolean(%s)", expression) {
			return fmt.Errorf("false: %s", expression)
		}
		return nil
	})
	return b
}

// photograph saves a screenshot, which `go test -artifacts` keeps.
func (b *tab) photograph(name string) {
	b.t.Helper()
	eval[bool](b, `new Promise(done => setTimeout(() => requestAnimationFrame(() => done(true)), 150))`) // the page's next drawing
	must(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), run(b, chromedp.CaptureScreenshot()), 0o644))
}

// another opens a tab in front of this one, in the same window.
func (b *tab) another() *tab {
	b.t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(false))
	b.t.Cleanup(closeTab)
	must(b.t, chromedp.Do(ctx)) // a tab lasts as long as the context of its first use
	return (&tab{b.t, ctx}).raise()
}

func (b *tab) raise() *tab {
	b.t.Helper()
	call(b, page.BringToFront, cdp.Empty{})
	return b
}
