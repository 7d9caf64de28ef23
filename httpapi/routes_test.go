package httpapi

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/swim"
)

// populated has web on a, which is alive, and on b, which has failed.
func populated(t *testing.T) *rig {
	r := newRig(t, catalogtest.New())
	r.cluster.Join("a", "10.0.0.2")
	r.cluster.Join("b", "fd00::3")
	r.cluster.Write("a", catalog.TagEntries(nil, map[string]string{"zone": "x,y", "rack-id": "7"})...)
	r.cluster.Register("a", catalog.Spec{ID: "web", Port: 80, Tags: []string{"v2", "blue"}, Meta: map[string]string{"scrape.path": "/m"}})
	r.cluster.Register("a", catalog.Spec{ID: "db", Port: 5432})
	r.cluster.Register("b", catalog.Spec{ID: "web", Port: 81, Tags: []string{"v2"}})
	r.cluster.SetStatus("b", swim.Failed)
	return r
}

func TestListsAreFiltered(t *testing.T) {
	r := populated(t)
	for path, want := range map[string]string{
		"/v1/members":                               "a b self",
		"/v1/members?status=&tag=":                  "a b self",
		"/v1/members?status=failed":                 "b",
		"/v1/members?status=Alive,left":             "a self",
		"/v1/members?tag=zone=x,y":                  "a",
		"/v1/members?tag=zone&tag=rack-id=7":        "a",
		"/v1/members?tag=zone&tag=rack-id=8":        "",
		"/v1/services":                              "db web",
		"/v1/services/WEB":                          "a",
		"/v1/services/web?tag=&all=true":            "a b",
		"/v1/services/web?all=true&tag=V2":          "a b",
		"/v1/services/web?all=true&tag=v2&tag=blue": "a",
		"/v1/services/web?tag=v3":                   "",
		"/v1/services/none":                         "",
	} {
		body := r.expect("GET "+path, 200, "[").body
		var names []string
		for _, row := range decode[[]struct{ Name, Member string }](t, body) {
			names = append(names, row.Name+row.Member)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestAMemberComesWithItsEvidenceAndRoundTrip(t *testing.T) {
	m := decode[api.MemberReport](t, populated(t).expect("GET /v1/members/B", 200).body)
	last := m.History[len(m.History)-1]
	if m.Status != api.Failed || m.RTTMS != 1.5 || last.Origin != "accuser" || last.Evidence == nil {
		t.Errorf("got %+v", m)
	}
}

func TestPrometheusGetsATargetForEachInstance(t *testing.T) {
	r := populated(t)
	groups := decode[[]targetGroup](t, r.expect("GET /v1/prometheus?service=web&all=true", 200).body)
	if len(groups) != 2 || groups[0].Targets[0].String() != "10.0.0.2:80" || groups[1].Targets[0].String() != "[fd00::3]:81" {
		t.Fatalf("got %v", groups)
	}
	want := map[string]string{
		"__meta_swimd_service": "web", "__meta_swimd_id": "web", "__meta_swimd_member": "a", "__meta_swimd_protocol": "tcp",
		"__meta_swimd_healthy": "true", "__meta_swimd_tags": ",blue,v2,", "__meta_swimd_meta_scrape_path": "/m",
		"__meta_swimd_member_tag_zone": "x,y", "__meta_swimd_member_tag_rack_id": "7",
	}
	if !reflect.DeepEqual(groups[0].Labels, want) {
		t.Errorf("got %v", groups[0].Labels)
	}
	if healthy := decode[[]targetGroup](t, r.expect("GET /v1/prometheus", 200).body); len(healthy) != 2 {
		t.Errorf("got %v", healthy)
	}
}

func TestBeforeTheFirstSyncNothingIsCalledAbsent(t *testing.T) {
	r := newRig(t, catalogtest.Unsynced())
	absent := map[string]int{
		"GET /readyz": 200, "GET /v1/services": 200, "GET /v1/services/db": 200, "GET /v1/prometheus": 200,
		"GET /v1/members?status=failed": 200, "GET /v1/members/a": 404,
	}
	for line := range absent {
		if got := r.expect(line, 503, "swimd status"); got.header.Get("Retry-After") == "" {
			t.Errorf("%s: no Retry-After", line)
		}
	}
	r.expect("PUT /v1/self/services/web "+`{"port": 80}`, 200)
	for _, known := range []string{"/healthz", "/v1/self", "/v1/members", "/v1/members/self", "/v1/services/web"} {
		r.expect("GET "+known, 200)
	}
	r.cluster.MarkSynced()
	for line, status := range absent {
		r.expect(line, status)
	}
}

func TestAKeptBodyAlwaysEqualsAFreshOne(t *testing.T) {
	r := newRig(t, catalogtest.New())
	asked := map[string]bool{}
	rapid.Check(t, func(rt *rapid.T) {
		r.cluster.RandomChange(rt)
		for _, service := range r.cluster.Services() {
			asked[service.Name] = true
		}
		for name := range asked {
			var want catalog.Service
			if current := r.cluster.Service(name); current != nil {
				want = *current
			}
			for query, instances := range map[string][]*api.Instance{"": want.Healthy, "?all=true": want.All} {
				if got := r.expect("GET /v1/services/"+name+query, 200).body; got != string(encode(append([]*api.Instance{}, instances...))) {
					t.Fatalf("%s%s: got %s", name, query, got)
				}
			}
		}
	})
	if len(r.bodies.entries) == 0 {
		t.Error("no body was ever kept")
	}
}

func TestKeptBodiesAreBounded(t *testing.T) {
	r := populated(t)
	r.expect("GET /v1/services/unknown", 200)
	if len(r.bodies.entries) > 0 {
		t.Error("a miss was kept")
	}
	const padding = 20_000
	for i := range 2 * cacheBytes / padding {
		r.expect("GET /v1/services/web?tag=v2"+strings.Repeat(",", padding+i), 200)
	}
	if kept := len(r.bodies.entries); kept == 0 || kept*padding > cacheBytes {
		t.Errorf("%d bodies are kept", kept)
	}
}

func TestBadRequestsGetAProblemThatNamesTheCause(t *testing.T) {
	r := populated(t)
	const put = "PUT /v1/self/services/web "
	for _, c := range []struct {
		line   string
		status int
		detail string
	}{
		{"GET /v2/members", 404, "/v2/members"},
		{"POST /v1/members", 405, "use GET"},
		{"GET /v1/members/nobody", 404, "nobody"},
		{"GET /v1/members?status=dead", 400, "failed"},
		{"GET /v1/members?stauts=alive", 400, "status, tag"},
		{"GET /v1/services/web?all=please", 400, "true or false"},
		{"GET /v1/services/web?tag=%zz", 400, "percent-encode"},
		{"GET /v1/events?kind=members", 400, "member, service"},
		{"DELETE /v1/self/services/none", 404, "none"},
		{"POST /v1/self/services/none/heartbeat", 404, "none"},
		{put, 400, "port"},
		{put + `{"port": 99999}`, 400, "99999"},
		{put + `{"port": "80"}`, 400, `"port" must be a whole number`},
		{put + `{"prot": 80}`, 400, "prot"},
		{put + `{"port": 80`, 400, "JSON"},
		{put + `{"port": 80} {}`, 400, "one JSON object"},
		{put + `port=80`, 400, "JSON object"},
		{put + `{"port": 80, "check": {"ttl": "soon"}}`, 400, "soon"},
		{put + `{"port": 80, "check": {"command": ["true"]}}`, 403, "config file"},
		{put + strings.Repeat(" ", maxBody+1), 413, fmt.Sprint(maxBody + 1)},
		{`PATCH /v1/self/tags {"n": 1}`, 400, "must be a string"},
		{`PATCH /v1/self/tags {"n": "` + strings.Repeat("x", 17<<10) + `"}`, 413, "16384"},
	} {
		r.expect(c.line, c.status, c.detail)
	}
	if allow := r.expect("GET /v1/self/drain", 405).header.Get("Allow"); allow != "PUT, DELETE" {
		t.Errorf("Allow is %q", allow)
	}
	unsized := r.request(put+strings.Repeat(" ", maxBody+1), withToken)
	unsized.ContentLength = -1
	if got := send(t, r.client, unsized); got.status != 413 {
		t.Errorf("an endless body got status %d", got.status)
	}
}

func TestWritesShowInReads(t *testing.T) {
	r := newRig(t, catalogtest.New())
	r.expect("PUT /v1/self/services/web \uFEFF{\"port\": 80,\r\n\"check\": {\"ttl\": \"1h\"}}\r\n", 200, `"healthy":false`)
	r.expect(`POST /v1/self/services/web/heartbeat {"note": "all well"}`, 204)
	r.expect("GET /v1/self/services", 200, "all well")
	if got := r.expect("GET /v1/services/web", 200, `"port":80`); strings.Contains(got.body, "all well") {
		t.Error("check output is readable without the token")
	}
	r.expect(`PATCH /v1/self/tags {"a": "1", "b": "2"}`, 200)
	r.expect(`PATCH /v1/self/tags {"a": null, "c": ""}`, 200, `{"b":"2","c":""}`)
	r.expect(`PUT /v1/self/drain {"reason": "kernel"}`, 200, `"last_instance_of":["web"]`)
	r.expect("GET /v1/self", 200, `"drain_reason":"kernel"`, `"tags":{"b":"2","c":""}`, `"alive":1`)
	r.expect("GET /v1/services/web", 200, "[]")
	r.expect("DELETE /v1/self/drain", 204)
	r.expect("GET /v1/services/web", 200, `"healthy":true`)
	r.expect("DELETE /v1/self/services/web", 204)
	r.expect("GET /v1/self/services", 200, "[]")
}

const holdWeb = `PUT /v1/self/services/web?hold=true {"port": 80}`

func TestAHeldInstanceLastsExactlyAsLongAsItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.New())
		held := r.open(holdWeb, withToken)
		if in := decode[api.LocalInstance](t, held.next()); in.Source != api.SourceHeld {
			t.Errorf("got %+v", in)
		}
		time.Sleep(time.Hour) // past every timeout of the server
		r.expect("GET /v1/services/web", 200, `"port":80`)
		held.Close()
		synctest.Wait()
		r.expect("GET /v1/services/web?all=true", 200, "[]")
	})
}

func TestAHolderIsToldOfDeregistration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.New())
		held := r.open(holdWeb, withToken)
		held.next()
		time.Sleep(time.Hour)
		r.expect("DELETE /v1/self/services/web", 204)
		if p := decode[api.Problem](t, held.next()); p.Status != 410 {
			t.Errorf("got %+v", p)
		}
	})
}

func TestShutdownEndsStreamsButWithdrawsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.New())
		streams := []lines{r.open(holdWeb, withToken), r.open("GET /v1/events")}
		time.Sleep(10 * time.Second)
		go r.Shutdown(t.Context())
		for _, stream := range streams {
			_, err := io.ReadAll(stream)
			must(t, err)
		}
		if r.cluster.Service("web") == nil {
			t.Error("the held instance was withdrawn")
		}
	})
}
