// Package display turns the API's answers into text for a terminal. The
// commands and the demo share it. It calls no agent.
//
// Tags, reasons and check output are other people's text, so all that is
// written here passes through Text and cannot move the cursor or forge a line.
package display

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// Text returns s on one line, with control and direction characters as escapes.
func Text(s string) string {
	return escape(s, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

func escape(s string, spell func(rune) string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// JSON writes v and a newline, indented by indent. It escapes what Text does,
// which encoding/json leaves partly as it is.
func JSON(w io.Writer, v any, indent string) error {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(w, escape(b.String(), func(r rune) string {
		if r == '\n' { // only ever the encoder's own
			return "\n"
		}
		return fmt.Sprintf(`\u%04x`, r)
	}))
	return err
}

// Table is rows of cells.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// String aligns the columns.
func (t Table) String() string {
	var aligned, trimmed strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range t {
		for _, cell := range row {
			fmt.Fprint(w, Text(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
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
