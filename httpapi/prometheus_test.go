package httpapi

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
)

func TestTargetsAreWrittenAsTheLibraryWouldWriteThem(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a"\\<\x7f\x{202e}]{0,2}`))
	pairs := rapid.MapOfN(rapid.StringMatching(`[ab._é-]{1,2}`), text, 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		tags := map[string]map[string]string{"a": pairs.Draw(t, "a's tags"), "b": pairs.Draw(t, "b's tags")}
		var instances []*api.Instance
		want := []targetGroup{}
		for range rapid.IntRange(0, 4).Draw(t, "instances") {
			in := &api.Instance{
				ID: "x", Service: "web", Protocol: "tcp", Address: netip.MustParseAddr("fd00::1"), Port: 80, Tags: []string{"v1", "v2"},
				Member: rapid.SampledFrom([]string{"a", "b", "gone"}).Draw(t, "member"), Healthy: rapid.Bool().Draw(t, "healthy"),
				Source: text.Draw(t, "source"), Meta: pairs.Draw(t, "meta"),
			}
			labels := map[string]string{}
			add := func(kind string, values map[string]string) {
				for _, key := range slices.Sorted(maps.Keys(values)) {
					labels[labelPrefix+kind+strings.Map(inLabelName, key)] = values[key]
				}
			}
			add("", map[string]string{"id": "x", "service": "web", "protocol": "tcp", "tags": ",v1,v2,", "member": in.Member, "healthy": strconv.FormatBool(in.Healthy)})
			add("meta_", in.Meta)
			add("member_tag_", tags[in.Member])
			if in.Source != "" {
				labels[labelPrefix+"source"] = in.Source
			}
			instances, want = append(instances, in), append(want, targetGroup{[]netip.AddrPort{netip.AddrPortFrom(in.Address, 80)}, labels})
		}
		if got := encodeTargets(instances, func(member string) map[string]string { return tags[member] }); string(got) != string(encode(want)) {
			t.Fatalf("got  %swant %s", got, encode(want))
		}
	})
}
