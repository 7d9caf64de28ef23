package manual

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	sourcePath  = regexp.MustCompile(`^(internal|httpapi|dnsapi|swim|disseminate|packaging|systemd|docs)/[\w./-]*$`)
)

func anchor(heading string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func exists(name string) bool {
	_, err := os.Stat(filepath.Join(Root(), name))
	return err == nil
}

func TestEveryLinkAndSourcePathLeadsSomewhere(t *testing.T) {
	for _, page := range Pages(t) {
		for _, section := range page.Sections {
			for _, match := range link.FindAllStringSubmatch(section.Text, -1) {
				if !strings.Contains(match[1], "://") && !leads(t, page, match[1], match[2]) {
					t.Errorf("%s has a broken link to %s", page.Path, match[0][1:])
				}
			}
			for _, span := range Code(section.Text) {
				if sourcePath.MatchString(span) && !exists(span) {
					t.Errorf("%s names %s, which does not exist", page.Path, span)
				}
			}
		}
	}
}

func leads(t *testing.T, from Page, file, fragment string) bool {
	target := from.Path
	if file != "" {
		target = path.Join(path.Dir(from.Path), file)
	}
	return exists(target) && (fragment == "" ||
		slices.ContainsFunc(Read(t, target).Sections, func(s Section) bool { return anchor(s.Heading) == fragment }))
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	contents := Read(t, "README.md").Section("Manual").Text
	for _, page := range Pages(t)[1:] {
		if !strings.Contains(contents, "]("+page.Path+")") {
			t.Errorf("the README's table lacks %s", page.Path)
		}
	}
}
