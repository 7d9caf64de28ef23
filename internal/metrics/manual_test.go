package metrics

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/swimd/swimd/internal/groups"
	"github.com/swimd/swimd/internal/manual"
)

func TestTheReferenceHasEachMetricOnce(t *testing.T) {
	var listed, existing []string
	for _, entry := range manual.Read(t, "docs/monitoring.md").Section("Metrics").Entries("Metric") {
		listed = append(listed, entry.Name)
	}
	scrape, idle := httptest.NewRecorder(), Reading{DNSReplies: func(int) uint64 { return 0 }, Groups: make([]groups.Account, 1)}
	Handler(func() Reading { return idle }).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/", nil))
	for _, match := range regexp.MustCompile(`# TYPE (swimd_\w+)`).FindAllStringSubmatch(scrape.Body.String(), -1) {
		existing = append(existing, match[1])
	}
	manual.Compare(t, "docs/monitoring.md", listed, existing)
}
