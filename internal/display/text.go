// Package display turns the API's answers into text for a terminal. The
// commands and the demo share it. It calls no agent.
//
// Tags, reasons and check output are other people's text, so all that is
// written here passes through Text and cannot move the cursor or forge a line.
package display

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/swimd/swimd/internal/inert"
)

// Text returns s on one line, with control and direction characters as escapes.
func Text(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return inert.Acts(r) || r == utf8.RuneError }) {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		if inert.Acts(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// JSON writes v and a newline, indented by indent. It escapes what Text does,
// which encoding/json leaves partly as it is.
func JSON(w io.Writer, v any, indent string) error {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := w.Write(inert.JSON(b.Bytes()))
	return err
}

// Table is rows of cells.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// String aligns the columns. Package tabwriter would take longer than all the rest of a command.
func (t Table) String() string {
	const gap = 2
	var widths []int
	for _, row := range t {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(Text(cell)))
		}
	}
	var out []byte
	for _, row := range t {
		for i, cell := range row {
			cell = Text(cell)
			out = append(append(out, cell...), strings.Repeat(" ", widths[i]+gap-utf8.RuneCountInString(cell))...)
		}
		out = append(bytes.TrimRight(out, " "), '\n')
	}
	return string(out)
}

// pairs lists tags as key=value, sorted, and quotes what would read as two.
func pairs(m map[string]string) []string {
	word := func(s string) string {
		if strings.ContainsAny(s, ` "`) {
			return strconv.Quote(s)
		}
		return s
	}
	var list []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, word(key)+"="+word(m[key]))
	}
	return list
}

// Count returns a number with its noun, which takes a plain s in the plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// age says how long ago t was, in one unit.
func age(t time.Time) string {
	switch d := max(time.Since(t), 0); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}

func spaced(words []string) string { return strings.Join(words, " ") }
