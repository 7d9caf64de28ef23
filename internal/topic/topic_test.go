package topic

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestStarStandsForAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, topic := rapid.StringMatching(`[aA.*?]{1,5}`).Draw(t, "pattern"), rapid.StringMatching(`[aA.?/]{1,6}`).Draw(t, "topic")
		want := regexp.MustCompile(`(?i)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(topic)
		if NewFilter([]string{pattern}).Matches(topic) != want {
			t.Fatalf("want %v", want)
		}
	})
}
