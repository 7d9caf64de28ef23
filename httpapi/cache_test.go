package httpapi

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

func TestASharedListShowsEveryEarlierChange(t *testing.T) {
	r := newRig(t, catalogtest.New())
	requests := 0
	rapid.Check(t, func(rt *rapid.T) {
		r.cluster.RandomChange(rt)
		for _, uri := range []string{"/v1/members?", "/v1/members?status=alive&tag=zone", "/v1/services?", "/v1/prometheus?all=true"} {
			requests++
			unasked := uri + strings.Repeat("&", requests) // the same question, under a key of its own
			if got, want := r.expect("GET "+uri, 200).body, r.expect("GET "+unasked, 200).body; got != want {
				rt.Fatalf("%s: got %s, want %s", uri, got, want)
			}
		}
	})
}
