package display

import (
	"strings"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
)

func TestAValueOnATerminalKeepsItsLinesAndActsOnNothing(t *testing.T) {
	for value, want := range map[string]string{
		"": "", "dark": "dark\n", "a\tb\n\nc\n": "a\tb\n\nc\n", "\x1b[2J\r\u202e": `\x1b[2J\r\u202e` + "\n", "\xff": "base64:/w==\n",
	} {
		if got := Value([]byte(value)); got != want {
			t.Errorf("%q is shown as %q, want %q", value, got, want)
		}
	}
}

func TestAValueTakesOneLineOfAListOrASnapshot(t *testing.T) {
	values := []api.Value{{Winner: api.Winner{Key: "k", Data: api.NewData([]byte("a\n" + strings.Repeat("é", 100))), Conflicts: 2}}}
	if got := Values(values); strings.Count(got, "\n") != 2 || !strings.HasSuffix(got, `a\n`+strings.Repeat("é", glimpseRunes-2)+"...\n") {
		t.Errorf("the list is %q", got)
	}
	if got := ItemWithValues(api.Item{Type: api.Snapshot, Values: values}); strings.Count(got, "\n") != 1 || !strings.Contains(got, "1 value\n  k (2 conflicts) = a") {
		t.Errorf("the snapshot is %q", got)
	}
}
