package config

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/manual"
)

func reference(t *testing.T, page, heading string) []manual.Entry {
	return manual.Read(t, "docs/"+page).Section(heading).Entries("Key", "Field", "Option")
}

func loadText(t *testing.T, toml string) *Config {
	t.Helper()
	return mustLoad(t, folder(t, values{"swimd.toml": toml}), nil, nil)
}

func TestTheReferenceHasEachKeyOnce(t *testing.T) {
	var listed, existing []string
	for prefix, entries := range map[string][]manual.Entry{
		"":                reference(t, "configuration.md", "Settings"),
		"timing.":         reference(t, "configuration.md", "Timers"),
		"service.":        reference(t, "services.md", "Registering"),
		"service.check.":  reference(t, "services.md", "Checks"),
		"bridge.":         reference(t, "bridge.md", "Settings"),
		"bridge.service.": reference(t, "bridge.md", "From tags to services"),
	} {
		for _, entry := range entries {
			listed = append(listed, prefix+strings.TrimPrefix(strings.Trim(entry.Name, "[]"), prefix))
		}
	}
	for key := range knownKeys() {
		existing = append(existing, key)
	}
	manual.Compare(t, "the reference", listed, existing)
}

func TestTheReferenceHasTheRealDefaults(t *testing.T) {
	set := func(key, value string) string {
		if _, err := strconv.Atoi(value); err != nil {
			value = strconv.Quote(value)
		}
		return fmt.Sprintf("%s = %s\n", key, value)
	}
	settings := ""
	for _, entry := range reference(t, "configuration.md", "Settings") {
		if value := strings.Trim(entry.Cells[0], "`"); entry.Cells[0] == "`"+value+"`" && !strings.Contains(value, "`") {
			settings += set(entry.Name, value)
		}
	}
	equal(t, loadText(t, settings), loadText(t, ""))
	for column, profile := range []string{"lan", "wan"} {
		timers := "[timing]\n"
		for _, entry := range reference(t, "configuration.md", "Timers") {
			timers += set(entry.Name, entry.Cells[column])
		}
		equal(t, loadText(t, timers).Timing(), profiles[profile]())
	}
}

func TestTheReferenceMarksWhatAReloadApplies(t *testing.T) {
	var marked, live []string
	for _, entry := range reference(t, "configuration.md", "Settings") {
		if entry.Cells[2] == "✓" {
			marked = append(marked, strings.Trim(entry.Name, "[]"))
		}
	}
	for field := range reflect.TypeFor[Config]().Fields() {
		if field.Tag.Get("live") != "" {
			live = append(live, keyOf(field))
		}
	}
	manual.Compare(t, "the column Reload", marked, live)
}

func TestEveryExampleLoads(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, example := range page.Blocks("toml") {
			t.Run(page.Path, func(t *testing.T) { loadText(t, example) })
		}
	}
	packaged, err := os.ReadFile("../../packaging/swimd.toml")
	if err != nil {
		t.Fatal(err)
	}
	uncommented := regexp.MustCompile(`(?m)^#([a-z[])`).ReplaceAllString(string(packaged), "$1")
	equal(t, loadText(t, uncommented).Name, "web-1")
}
