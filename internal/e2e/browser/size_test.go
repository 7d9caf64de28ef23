//go:build e2e

package browser

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/chromium"
	"github.com/swimd/swimd/swim"
)

// measure logs the frames and the CPU time of the page's thread during an action.
// Speed depends on the machine, so it fails no test.
func (b *tab) measure(name string, action func()) {
	b.t.Helper()
	before := b.cpu()
	eval[int](b, `gaps.length = 0`)
	action()
	b.t.Logf("%s: %v of CPU, %s", name, b.cpu()-before, eval[string](b, `(() => {
		const ms = gaps.sort((a, b) => a - b), at = (share) => ms[Math.floor(share * (ms.length - 1))]?.toFixed();
		return ms.length + ' frames, median ' + at(0.5) + ' ms, p95 ' + at(0.95) + ' ms, longest ' + at(1) + ' ms';
	})()`))
}

func (b *tab) cpu() time.Duration { return run(b, chromium.ThreadTime).Round(time.Millisecond) }

func TestFiveThousandMembersOfWhichHalfFailAtOnce(t *testing.T) {
	const members = 5000
	p := play(t, api.Self{Name: "node-0", Cluster: "production"})
	p.populate(members)
	b := open(t, p.addr).wait("#verdict", "All is well.* 5,000 / 5,000 .* 15,000 / 15,000")
	t.Logf("loaded in %d ms", eval[int](b, `Math.round(performance.now())`))

	p.SetStatus("node-1234", swim.Failed)
	p.SetStatus("node-3310", swim.Suspect)
	b.wait("#table .rows", "^node-1234 failed .* node-3310 suspect .* node-0 alive").photograph("two-of-5000")

	eval[bool](b, chromium.TimeFrames)
	setHalf := func(status swim.Status, pace func(i int)) {
		for i := range members {
			if i%4 >= 2 { // zones c and d
				p.SetStatus(nodeName(i), status)
			}
			pace(i)
		}
	}
	const halfFailed = "^2,500 members failed 7,500 instances unhealthy$"
	b.measure("2,500 failures in one instant", func() {
		setHalf(swim.Failed, func(int) {})
		b.wait("#findings", halfFailed)
	})
	setHalf(swim.Alive, func(int) {})
	b.wait("#verdict", "All is well.* 15,000 / 15,000")
	b.measure("2,500 failures, 25 to a frame", func() {
		setHalf(swim.Failed, func(i int) {
			if i%50 == 0 {
				eval[float64](b, `new Promise(requestAnimationFrame)`)
			}
		})
		b.wait("#findings", halfFailed)
	})
	b.measure("scrolling through all", func() {
		eval[bool](b, `new Promise(done => (function step(left) {
			document.getElementById('table').scrollTop += 1500;
			left ? requestAnimationFrame(() => step(left - 1)) : done(true);
		})(125))`)
	})
	b.wait("#table-4999", "^node-4997 alive")
	b.measure("typing a search", func() {
		b.press("/", "node-4998").wait("#table .rows", "^node-4998 failed").wait("#matches", "^1 found")
	})
	if elements := eval[int](b, `document.querySelectorAll('*').length`); elements > 1500 {
		t.Errorf("the page has %d elements: it should build only the rows in view", elements)
	}

	b.visit(p.addr+"/?#group=tag:zone&table=services").wait("#findings", halfFailed).wait("#table-0", "^api degraded 314 of 628")
	b.prefer("dark")
	b.photograph("half-of-5000")

	// The last row of the last band is zone d's.
	corner := eval[[]float64](b, `(({left, bottom}) => [left + 10, bottom - 10])(document.getElementById('dots').getBoundingClientRect())`)
	run(b, chromedp.MouseClickXY(corner[0], corner[1]))
	b.wait("#detail", `^node-4\d\d\d failed.*zone=d`)

	b.press(kb.Escape).resize(360, 1400)
	b.waitTrue(`document.getElementById('dots').width < 360 && document.documentElement.scrollWidth <= 360`).photograph("narrow-5000")
}
