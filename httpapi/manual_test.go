package httpapi

import (
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/manual"
)

func TestTheReferenceHasEachRouteOnceWithItsLevel(t *testing.T) {
	var listed, existing []string
	for _, entry := range manual.Read(t, "docs/api.md").Section("Routes").Entries("Route") {
		listed = append(listed, entry.Name+" for "+entry.Cells[0])
	}
	levels := map[level]string{anyone: "anyone", reader: "reader", writer: "writer", owner: "owner"}
	for _, rt := range new(Server).routes() {
		existing = append(existing, rt.method+" "+publicPath(rt.path)+" for "+levels[rt.need])
	}
	manual.Compare(t, "docs/api.md", listed, existing)
}

func TestTheManualHasEveryQueryParameter(t *testing.T) {
	named := map[string]bool{}
	for _, page := range []string{"docs/api.md", "docs/events.md"} {
		for _, section := range manual.Read(t, page).Sections {
			for _, span := range manual.Code(section.Text) {
				name, _, assigned := strings.Cut(strings.TrimPrefix(span, "?"), "=")
				named[name] = named[name] || assigned
			}
			for _, entry := range section.Entries("Parameter") {
				if name, _, assigned := strings.Cut(entry.Name, "="); assigned && queryParameters[name].meaning == "" {
					t.Errorf("%s has the parameter %s, which does not exist", page, name)
				}
			}
		}
	}
	for name := range queryParameters {
		if !named[name] {
			t.Errorf("the manual lacks the parameter %s", name)
		}
	}
}
