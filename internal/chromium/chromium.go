// Package chromium starts the headless browser in which tests and benchmarks
// open the live page, and measures it. The product never imports it.
package chromium

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
)

// NewTab returns the context of a tab in a browser of its own, which reaches only 127.0.0.1.
func NewTab(ctx context.Context) (tab context.Context, stop func(), _ error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil, err
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	tab, closeTab := chromedp.NewContext(ctx)
	return tab, func() { closeTab(); stopBrowser() }, nil
}

// TimeFrames is a script that notes in gaps the milliseconds between frames, which is what a user feels as smooth or not.
const TimeFrames = `(() => {
	window.gaps = [];
	let last = performance.now();
	requestAnimationFrame(function frame() {
		gaps.push(performance.now() - last);
		last = performance.now();
		requestAnimationFrame(frame);
	});
	return true;
})()`

// ThreadTime is an action that returns the CPU time of the page's thread since it first ran
// there. A navigation may start the count again.
func ThreadTime(ctx context.Context, _ *chromedp.Target) (time.Duration, error) {
	if _, err := chromedp.Call(ctx, performance.Enable, performance.EnableParams{}); err != nil {
		return 0, err
	}
	result, err := chromedp.Call(ctx, performance.GetMetrics, cdp.Empty{})
	if err != nil {
		return 0, err
	}
	for _, m := range result.Metrics {
		if m.Name == "ThreadTime" {
			return time.Duration(m.Value * float64(time.Second)), nil
		}
	}
	return 0, errors.New("the browser does not report its thread's time")
}
