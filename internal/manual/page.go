// Package manual reads the README and docs/, so that tests can hold them to the
// program. Only tests import it. A package that owns a set of names, such as
// routes or flags, compares them with the reference in its manual_test.go.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Page is one Markdown file.
type Page struct {
	// Path starts from the root of the source tree.
	Path     string
	Sections []Section
}

// Section is what lies between a heading of any level and the next.
type Section struct {
	Heading string
	// Text is all but the blocks.
	Text   string
	Blocks []Block
}

// Block is a fenced example.
type Block struct{ Language, Text string }

// Root returns the root of the source tree.
func Root() string {
	dir, _ := os.Getwd() // a test starts in its package's folder
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Pages reads the whole manual.
func Pages(t testing.TB) []Page {
	t.Helper()
	files, err := os.ReadDir(filepath.Join(Root(), "docs"))
	if err != nil {
		t.Fatal(err)
	}
	pages := []Page{Read(t, "README.md")}
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".md") {
			pages = append(pages, Read(t, "docs/"+file.Name()))
		}
	}
	return pages
}

// Read reads one page.
func Read(t testing.TB, path string) Page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	page, fenced := Page{path, []Section{{}}}, false
	for line := range strings.Lines(string(text)) {
		section := &page.Sections[len(page.Sections)-1]
		switch language, fence := strings.CutPrefix(line, "```"); {
		case fence:
			if fenced = !fenced; fenced {
				section.Blocks = append(section.Blocks, Block{Language: strings.TrimSpace(language)})
			}
		case fenced:
			section.Blocks[len(section.Blocks)-1].Text += line
		case line[0] == '#':
			page.Sections = append(page.Sections, Section{Heading: strings.Trim(line, "# \n")})
		default:
			section.Text += line
		}
	}
	return page
}

// Section returns the first section with this heading, or an empty one.
func (p Page) Section(heading string) Section {
	if i := slices.IndexFunc(p.Sections, func(s Section) bool { return s.Heading == heading }); i >= 0 {
		return p.Sections[i]
	}
	return Section{}
}

// Blocks returns the text of the page's examples in one language.
func (p Page) Blocks(language string) (texts []string) {
	for _, section := range p.Sections {
		for _, block := range section.Blocks {
			if block.Language == language {
				texts = append(texts, block.Text)
			}
		}
	}
	return texts
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

// Code returns what text has between backticks.
func Code(text string) (spans []string) {
	for _, match := range codeSpan.FindAllStringSubmatch(text, -1) {
		spans = append(spans, match[1])
	}
	return spans
}
