package display

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
)

func TestOthersTextCannotControlATerminal(t *testing.T) {
	const hostile = "x\x1b[2J\u009b\u202e\r\t\x7f\nforged"
	member := api.Member{Name: hostile, Tags: map[string]string{hostile: hostile}, Draining: true, DrainReason: hostile}
	instance := api.Instance{ID: hostile, Member: hostile, Meta: member.Tags}
	evidence := &api.Evidence{Cause: hostile, Witnesses: []api.Witness{{Name: hostile}}}
	var asJSON strings.Builder
	if err := JSON(&asJSON, member, " "); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		Members([]api.Member{member}), Tags(member.Tags), Instances([]api.Instance{instance}),
		Member(api.MemberReport{MemberDetail: api.MemberDetail{Member: member, History: []api.StatusChange{{Origin: hostile, Evidence: evidence}}}}),
		LocalInstances([]api.LocalInstance{{Output: hostile}}), Self(api.Self{Problems: []string{hostile}}),
		Item(api.Item{Type: api.MemberUpdated, Origin: hostile, Member: &member}), asJSON.String(),
	} {
		controls := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
		if strings.ContainsFunc(text, controls) || strings.Contains(text, "\nforged") || !strings.Contains(text, "forged") {
			t.Errorf("got %q", text)
		}
	}
}

func TestEscapedJSONMeansTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var out strings.Builder
		var got string
		want := rapid.String().Draw(t, "text")
		if JSON(&out, want, "") != nil || json.Unmarshal([]byte(out.String()), &got) != nil || got != want {
			t.Fatalf("%q was written as %s", want, out.String())
		}
	})
}

func TestColumnsAlign(t *testing.T) {
	got := Table{{"NAME", "TAGS"}, {"a-long-name", ""}, {"é", "k=v"}}.String()
	if want := "NAME         TAGS\na-long-name\né            k=v\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAFailureIsExplained(t *testing.T) {
	got := statusChange("db", api.StatusChange{
		Status: api.Failed, Time: time.Date(2030, 1, 2, 3, 4, 5, 0, time.Local), Lamport: 42, Origin: "web",
		Evidence: &api.Evidence{Cause: "stalled", SilenceMS: 15020, Witnesses: []api.Witness{
			{Name: "web", Pings: 12, Dial: "accepted"}, {Name: "cache", Pings: 1, Dial: "unanswered"},
		}},
	})
	want := `  2030-01-02 03:04:05.000  failed   lamport 42, accused by web after 15.02s of silence
    stalled: its host accepts connections but the process does not reply
    web    12 pings unanswered  TCP accepted
    cache  1 ping unanswered    TCP unanswered
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTablesShowSourcesOnlyOnceSomethingIsBridged(t *testing.T) {
	members, instances := []api.Member{{Name: "new"}, {Name: "old", Source: "legacy"}}, []api.Instance{{Member: "new"}, {Member: "old", Source: "legacy"}}
	for _, table := range []string{Members(nil), Members(members[:1]), Instances(instances[:1])} {
		if strings.Contains(table, "SOURCE") || strings.Contains(table, "swimd") {
			t.Errorf("with nothing bridged:\n%s", table)
		}
	}
	for _, table := range []string{Members(members), Instances(instances)} {
		if !regexp.MustCompile(`SOURCE.*\nnew .* swimd\b.*\nold .* legacy\b`).MatchString(table) {
			t.Errorf("with a bridged member:\n%s", table)
		}
	}
}
