package keys

import (
	"maps"
	"slices"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
)

// A removal takes each holder's first fingerprint for its sealing key, so a holder must have one.
func TestAMemberThatNamesNoKeyCountsAsAbsent(t *testing.T) {
	replies := map[string][]string{"empty": {}, "null": nil, "sound": {Fingerprint(New())}}
	members, answered := []*api.Member{{Name: "empty"}, {Name: "null"}, {Name: "sound"}}, 0
	found := poll(members, func(count int) { answered = count }, func(m *api.Member) ([]string, error) { return replies[m.Name], nil })

	if holders := slices.Collect(maps.Keys(found.holds)); !slices.Equal(holders, []string{"sound"}) || answered != 1 {
		t.Errorf("%d answered, and the holders are %v", answered, holders)
	}
	want := []api.Absence{{Member: "empty", Reason: "it names no key"}, {Member: "null", Reason: "it names no key"}}
	if !slices.Equal(found.absent, want) {
		t.Errorf("absent: %v", found.absent)
	}
}
