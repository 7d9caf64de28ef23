package agent_test

import (
	"context"
	"encoding/json"
	"io"
	"mime"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/unixsock"
)

// overSocket makes a request on the agent's Unix socket. The test closes the answer.
func overSocket(t *testing.T, a *agenttest.Agent, method, path, body string) (int, string, io.Reader) {
	t.Helper()
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return unixsock.Dial(ctx, a.Socket()) }}
	req, err := http.NewRequestWithContext(t.Context(), method, "http://localhost"+path, strings.NewReader(body))
	check(t, err)
	req.Header.Set("Accept", api.NDJSON)
	resp, err := transport.RoundTrip(req) //nolint:bodyclose // the cleanup does
	check(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return resp.StatusCode, mediaType, resp.Body
}

func TestOpenAPIDescribesEveryRouteAndItsRealAnswers(t *testing.T) {
	t.Parallel()
	cluster := agenttest.Cluster(t, "a", "b", "gone")
	a := cluster[0]
	cluster[2].Kill()
	a.WaitMember("gone", api.Failed)
	_, _, text := overSocket(t, a, "GET", "/openapi.json", "")
	doc, err := openapi3.NewLoader().LoadFromIoReader(text)
	check(t, err)
	check(t, doc.Validate(t.Context()))
	for _, named := range doc.Components.Schemas {
		named.Value.AdditionalProperties.Has = new(false) // so that an undescribed field fails
	}

	called := map[*openapi3.Operation]bool{}
	// A path parameter is written {name=value}.
	for _, c := range []struct {
		method, path, body string
		status             int
	}{
		{"GET", "/healthz", "", 200}, {"GET", "/readyz", "", 200}, {"GET", "/metrics", "", 200}, {"GET", "/openapi.json", "", 200},
		{"GET", "/debug/pprof/{profile=heap}?gc=1", "", 200}, {"GET", "/", "", 200}, {"GET", "/page/{file=main.js}", "", 200},
		{"PUT", "/v1/self/services/{id=web}", `{"port": 80, "tags": ["v2"], "weight": 5, "check": {"ttl": "1h"}}`, 200},
		{"PUT", "/v1/self/services/{id=held}?hold=true", `{"port": 81}`, 200},
		{"PUT", "/v1/self/services/{id=bad}", `{"port": 99999}`, 400},
		{"POST", "/v1/self/services/{id=web}/heartbeat", `{"note": "well"}`, 204},
		{"GET", "/v1/self/services", "", 200}, {"GET", "/v1/services", "", 200}, {"GET", "/v1/services/{name=web}?all=true", "", 200},
		{"GET", "/v1/prometheus", "", 200}, {"GET", "/v1/events", "", 200},
		{"POST", "/v1/events/{topic=deploy}?key=k", "v2", 200}, {"GET", "/v1/events?topic=deploy&since=oldest", "", 200},
		{"PUT", "/v1/kv/{key=theme}", "dark", 200}, {"GET", "/v1/kv/{key=theme}", "", 200}, {"GET", "/v1/kv/{key=theme}?conflicts=true", "", 200},
		{"GET", "/v1/kv?prefix=t", "", 200}, {"DELETE", "/v1/kv/{key=theme}", "", 204},
		{"PUT", "/v1/groups/{group=idle}", `{"topics": ["deploy"], "ack_timeout": "1m", "max_attempts": 3}`, 200},
		{"GET", "/v1/groups/{group=g}/events?topic=deploy&window=1", "", 200}, {"GET", "/v1/groups/{group=g}", "", 200}, {"GET", "/v1/groups", "", 200},
		{"POST", "/v1/groups/{group=g}/ack", `{"receipts": []}`, 204}, {"POST", "/v1/groups/{group=g}/nack", `{"receipts": ["x"]}`, 400},
		{"DELETE", "/v1/groups/{group=g}/consumers/{id=gone}", "", 204}, {"DELETE", "/v1/groups/{group=idle}", "", 204},
		{"PATCH", "/v1/self/tags", `{"zone": "a", "old": null}`, 200}, {"PUT", "/v1/self/drain", `{"reason": "test"}`, 200},
		{"GET", "/v1/self", "", 200}, {"GET", "/v1/members", "", 200}, {"DELETE", "/v1/self/drain", "", 204},
		{"GET", "/v1/members/{name=gone}", "", 200}, {"GET", "/v1/members/{name=nobody}", "", 404}, {"GET", "/v1/keys", "", 200},
		{"POST", "/v1/keys", `{"action": "rotate"}`, 200}, {"DELETE", "/v1/members/{name=gone}", "", 204},
		{"DELETE", "/v1/self/services/{id=web}", "", 204}, {"POST", "/v1/self/join", `{"seeds": ["` + cluster[1].Addr + `"]}`, 200},
		{"POST", "/v1/self/reload", "", 200}, {"POST", "/v1/self/doctor?member=b", "", 200},
		{"POST", "/v1/self/leave", "", 202},
	} {
		template, _, _ := strings.Cut(pathValue.ReplaceAllString(c.path, "{$1}"), "?")
		op := doc.Paths.Value(template).GetOperation(c.method)
		called[op] = true
		if c.body != "" {
			conforms(t, op.OperationID+"'s request", op.RequestBody.Value.Content, "application/json", strings.NewReader(c.body))
		}
		status, mediaType, body := overSocket(t, a, c.method, pathValue.ReplaceAllString(c.path, "$2"), c.body)
		response := op.Responses.Status(status)
		if status >= http.StatusBadRequest {
			response = op.Responses.Default()
		}
		if status != c.status || response == nil {
			t.Errorf("%s %s: status %d; want %d, and that it is described", c.method, c.path, status, c.status)
		} else if mediaType != "" || len(response.Value.Content) > 0 {
			conforms(t, op.OperationID, response.Value.Content, mediaType, body)
		}
	}
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			if !called[op] || op.Summary == "" {
				t.Errorf("%s %s has no summary, or no call in this test", method, path)
			}
			for _, p := range op.Parameters {
				if p.Value.In == "query" && p.Value.Description == "" {
					t.Errorf("%s %s: the parameter %s is not described", method, path, p.Value.Name)
				}
			}
		}
	}
}

var pathValue = regexp.MustCompile(`\{(\w+)=([^}]*)\}`)

// conforms checks that a media type is described, and the first line of a JSON body against its schema.
func conforms(t *testing.T, what string, content openapi3.Content, mediaType string, body io.Reader) {
	t.Helper()
	described := content.Get(mediaType)
	if described == nil {
		t.Errorf("%s: %q is not described", what, mediaType)
		return
	}
	if described.Schema.Value.Type.Is("string") {
		return
	}
	var value any
	check(t, json.NewDecoder(body).Decode(&value))
	if err := described.Schema.Value.VisitJSON(value); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}
