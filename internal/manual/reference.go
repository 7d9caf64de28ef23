package manual

import (
	"slices"
	"strings"
	"testing"
)

// Entry is a name in the first column of a table, with the further cells of its row.
type Entry struct {
	Name  string
	Cells []string
}

// Entries reads the section's tables whose first column has one of these titles.
func (s Section) Entries(titles ...string) (entries []Entry) {
	title := ""
	for line := range strings.Lines(s.Text) {
		cells := strings.Split(strings.TrimSpace(line), "|")
		if line[0] != '|' {
			title = ""
			continue
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if title == "" {
			title = "|" + cells[1] // a title may be empty
		} else if slices.Contains(titles, title[1:]) {
			for _, name := range Code(cells[1]) {
				entries = append(entries, Entry{name, cells[2 : len(cells)-1]})
			}
		}
	}
	return entries
}

// Compare fails unless the reference lists each name that exists once, and no other.
func Compare(t testing.TB, reference string, listed, existing []string) {
	t.Helper()
	for _, name := range existing {
		if !slices.Contains(listed, name) {
			t.Errorf("%s lacks %s", reference, name)
		}
	}
	for i, name := range listed {
		if !slices.Contains(existing, name) {
			t.Errorf("%s has %s, which does not exist", reference, name)
		} else if slices.Contains(listed[:i], name) {
			t.Errorf("%s has %s twice", reference, name)
		}
	}
}
