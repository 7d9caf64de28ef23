package agent_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
)

func TestMetricsTellTheTruthAndHaveThoseOfTheAlerts(t *testing.T) {
	t.Parallel()
	agents := agenttest.Cluster(t, "alpha", "bravo")
	a := agents[0]
	agents[1].Register("webshop", api.Registration{Port: 80})
	a.WaitHealthy("webshop", 1)
	_, _, err := a.Resolver().LookupSRV(t.Context(), "webshop", "tcp", "swim.internal.")
	check(t, err)
	_, err = a.Client.SetGroup(t.Context(), "billing", api.GroupSettings{Topics: []string{"orders"}})
	check(t, err)
	agents[1].Kill()
	a.WaitMember("bravo", api.Failed)

	_, _, body := overSocket(t, a, "GET", "/metrics", "")
	text, err := io.ReadAll(body)
	check(t, err)
	scrape := string(text)
	for _, sample := range []string{
		`swimd_members{status="alive"} 1`, `swimd_members{status="failed"} 1`, `swimd_member_changes_total{status="failed"} 1`,
		`swimd_instances{health="unhealthy"} 1`, `swimd_services_unavailable 1`, `swimd_dns_replies_total{rcode="NOERROR"} 1`, `swimd_ready 1`,
	} {
		if !strings.Contains(scrape, sample+"\n") {
			t.Errorf("there is no %s", sample)
		}
	}
	if strings.Contains(scrape, "bravo") || strings.Contains(scrape, "webshop") {
		t.Error("a label names a member or a service")
	}
	for _, name := range regexp.MustCompile(`swimd_\w+`).FindAllString(readFile(t, "../../packaging/alerts.yml"), -1) {
		if !strings.Contains(scrape, "# TYPE "+name+" ") {
			t.Errorf("%s is not served", name)
		}
	}
}
