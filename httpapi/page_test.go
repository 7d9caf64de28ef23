package httpapi

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

func TestThePageAndAllThatItNamesAreServedUnderAStrictPolicy(t *testing.T) {
	r := newRig(t, catalogtest.Unsynced())
	reference := regexp.MustCompile(`(?:(?:src|href)="|from '\./)(?:page/)?([^"']+)`)
	paths, seen := []string{"/"}, map[string]bool{}
	for i := 0; i < len(paths); i++ {
		got := send(t, r.client, r.request("GET "+paths[i]))
		policy := got.header.Get("Content-Security-Policy")
		if got.status != http.StatusOK || got.header.Get("Content-Type") == "" ||
			!strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: status %d, %v", paths[i], got.status, got.header)
		}
		for _, match := range reference.FindAllStringSubmatch(got.body, -1) {
			if !seen[match[1]] {
				seen[match[1]], paths = true, append(paths, "/page/"+match[1])
			}
		}
	}
	if !seen["cluster.js"] {
		t.Errorf("the modules were not reached, only %v", paths)
	}
}

func TestThePageIsForReadersAndHasOnlyItsOwnFiles(t *testing.T) {
	r := newRig(t, catalogtest.New())
	r.expect("GET /page/nothing.js", http.StatusNotFound, "no route")
	r.expect("POST /", http.StatusMethodNotAllowed, "use GET")
	if got := send(t, r.clientAt("192.0.2.1"), r.request("GET /")); got.status != http.StatusUnauthorized {
		t.Errorf("a stranger gets status %d", got.status)
	}
}
