package race

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart paints its own card, so that it reads the same on light and dark pages.
const (
	chartWidth = 760
	margin     = 24
	barLeft    = 150
	barWidth   = 480
	barPitch   = 20

	chartHead = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" height="%[2]d" role="img"
 font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">
<title>swimd beside its peers</title>
<rect x="0.5" y="0.5" width="%[3]d" height="%[4]d" rx="8" fill="#f6f8fa" stroke="#d1d9e0"/>
`
	ourColour  = "#0969da"
	peerColour = "#8c959f"
)

// Chart draws the headline rows as an SVG image: a pair of bars for each, on
// a linear scale of its own.
func Chart(tables []Table) string {
	c := chart{y: 6}
	for _, t := range tables {
		titled := false
		for _, r := range t.Rows {
			if r.Headline == "" || math.IsNaN(r.advantage()) {
				continue
			}
			if !titled {
				c.y += 30
				c.text(margin, `font-size="16" font-weight="700"`, t.Title)
				titled = true
			}
			c.row(t, r)
		}
	}
	height := c.y + margin
	return fmt.Sprintf(chartHead, chartWidth, height, chartWidth-1, height-1) + c.body.String() + "</svg>\n"
}

type chart struct {
	body strings.Builder
	y    int // the baseline of the last line drawn
}

func (c *chart) row(t Table, r Row) {
	c.y += 28
	c.text(margin, `font-weight="600"`, r.Headline)
	c.text(chartWidth-margin, `font-weight="700" text-anchor="end" fill="`+ourColour+`"`, r.ratio())
	c.bar(t, r, 0, ourColour)
	c.bar(t, r, r.peer(), peerColour)
}

func (c *chart) bar(t Table, r Row, side int, colour string) {
	c.y += barPitch
	width := max(2, int(barWidth*r.value(side)/max(r.value(0), r.value(r.peer()))))
	c.text(barLeft-8, `text-anchor="end" fill="#59636e"`, t.Sides[side])
	fmt.Fprintf(&c.body, `<rect x="%d" y="%d" width="%d" height="14" rx="2" fill="%s"/>`+"\n", barLeft, c.y-12, width, colour)
	c.text(barLeft+width+6, "", r.figure(side))
}

func (c *chart) text(x int, attributes, text string) {
	fmt.Fprintf(&c.body, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, c.y, attributes, html.EscapeString(text))
}
