//go:build linux

package wide

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"

	"github.com/swimd/swimd/internal/chromium"
	"github.com/swimd/swimd/swim"
)

// showing is a script that ends with the frame after the one in which an element's text matches.
const showing = `new Promise((done) => (function look() {
	const shown = new RegExp(%q).test(document.querySelector(%q)?.textContent.replaceAll(',', ''));
	requestAnimationFrame(shown ? () => done(true) : look);
})())`

// tab is the live page in Chromium.
type tab struct {
	*site
	ctx         context.Context
	incarnation uint64        // of the members that fail
	earlierCPU  time.Duration // of the documents before this one
}

func inBrowser(s *site) ([]operation, error) {
	ctx, stop, err := chromium.NewTab(s.ctx)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, stop)
	b := &tab{site: s, ctx: ctx}
	all, half := len(s.members)+1, s.members[len(s.members)/2:]
	live := func(count int) error { return b.wait("#totals", fmt.Sprintf("Members live%d / %d", count, all)) }
	open := func() error {
		return cmp.Or(b.navigate("http://"+s.agent.self.HTTP), live(all))
	}
	revive := func() error {
		b.incarnation++
		return cmp.Or(b.setState(half, swim.State{Incarnation: b.incarnation}), live(all))
	}
	operations := []operation{
		{name: "browser: the page opens, until it shows every member", run: open},
		{name: "browser: a search for a member", run: func() error {
			name := s.member().Name
			return cmp.Or(b.run(`location.hash = %q, true`, "q=member:"+name), b.wait("#table .rows", "^"+name))
		}},
		{
			name: "browser: half of the members fail at once; the wait is the longest frame",
			prepare: func() error {
				return cmp.Or(revive(), b.run(`location.hash = '', Boolean(window.gaps) || %s`, chromium.TimeFrames), b.run(`gaps.length = 0, true`))
			},
			run: func() error { return cmp.Or(b.setState(half, s.failedState(b.incarnation)), live(all-len(half))) },
			waited: func() (time.Duration, error) {
				ms, err := act(b, chromedp.Evaluate[float64](`Math.max(...gaps)`))
				return time.Duration(ms * float64(time.Millisecond)), err
			},
			finish: revive,
		},
	}
	for i := range operations {
		operations[i].callerCPU = b.cpu
	}
	// The browser lasts as long as the context of its first use.
	return operations, cmp.Or(chromedp.Do(ctx), errorOf(act(b, chromedp.EmulateViewport(1280, 800))), open())
}

func act[T any](b *tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (b *tab) cpu() (time.Duration, error) {
	used, err := act(b, chromium.ThreadTime)
	return b.earlierCPU + used, err
}

// navigate restarts the thread's clock itself, since a new document may or may not.
func (b *tab) navigate(url string) (err error) {
	b.earlierCPU, err = b.cpu()
	return cmp.Or(err, errorOf(chromedp.Call(b.ctx, performance.Disable, cdp.Empty{})), errorOf(b.cpu()), errorOf(act(b, chromedp.Navigate(url))))
}

func (b *tab) run(script string, args ...any) error {
	return errorOf(act(b, chromedp.Evaluate[bool](fmt.Sprintf(script, args...), chromedp.EvalAwaitPromise)))
}

func (b *tab) wait(selector, pattern string) error {
	if err := b.run(showing, pattern, selector); err != nil {
		return fmt.Errorf("%s never showed %q: %w", selector, pattern, err)
	}
	return nil
}

func (s *site) setState(members []*swim.Member, state swim.State) error {
	for some := range slices.Chunk(members, 250) {
		var updates []*swim.Update
		for _, m := range some {
			updates = append(updates, &swim.Update{ID: m.ID, Run: m.Run, State: state})
		}
		if err := s.crowd.tell(s.ctx, s.agent, updates...); err != nil {
			return err
		}
	}
	return nil
}
