package httpapi

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/unixsock"
)

func TestEachCallerMayDoExactlyWhatItsTrustAllows(t *testing.T) {
	// Written out apart from the route table, so that a slip there shows here.
	needs := map[string]level{
		"GET /healthz": anyone,

		"GET /readyz": reader, "GET /v1/members": reader, "GET /v1/members/{name}": reader, "GET /v1/self": reader,
		"GET /v1/services": reader, "GET /v1/services/{name}": reader, "GET /v1/prometheus": reader, "GET /v1/events": reader,
		"GET /metrics": reader, "GET /openapi.json": reader, "GET /{$}": reader, "GET /page/{file}": reader,

		"PATCH /v1/self/tags": writer, "PUT /v1/self/drain": writer, "DELETE /v1/self/drain": writer,
		"GET /v1/self/services": writer, "PUT /v1/self/services/{id}": writer, "DELETE /v1/self/services/{id}": writer,
		"POST /v1/self/services/{id}/heartbeat": writer, "POST /v1/self/doctor": writer, "POST /v1/events/{topic}": writer,
		"GET /v1/kv": writer, "GET /v1/kv/{key...}": writer, "PUT /v1/kv/{key...}": writer, "DELETE /v1/kv/{key...}": writer,
		"GET /v1/groups": writer, "GET /v1/groups/{group}": writer, "PUT /v1/groups/{group}": writer, "DELETE /v1/groups/{group}": writer,
		"GET /v1/groups/{group}/events": writer, "POST /v1/groups/{group}/ack": writer, "POST /v1/groups/{group}/nack": writer,
		"DELETE /v1/groups/{group}/consumers/{id}": writer,

		"DELETE /v1/members/{name}": owner, "POST /v1/self/join": owner, "POST /v1/self/leave": owner,
		"POST /v1/self/reload": owner, "GET /v1/keys": owner, "POST /v1/keys": owner, "GET /debug/pprof/{profile...}": owner,
	}
	tcp := func(ip string) caller { return caller{addr: netip.MustParseAddr(ip)} }
	callers := []struct {
		name   string
		from   caller
		header string
		has    level
	}{
		{"the agent's user", caller{unix: true, level: owner}, "", owner},
		{"another user", caller{unix: true, level: writer}, "", writer},
		{"another user with the token", caller{unix: true, level: writer}, withToken, writer},
		{"the token on loopback", tcp("127.0.0.1"), withToken, writer},
		{"the token from afar", tcp("192.0.2.1"), withToken, writer},
		{"loopback", tcp("127.0.0.1"), "", reader},
		{"IPv6 loopback", tcp("::1"), "", reader},
		{"an allowed network", tcp("10.1.2.3"), "", reader},
		{"a wrong token on loopback", tcp("127.0.0.1"), "Authorization: Bearer guess", anyone},
		{"a stranger", tcp("10.2.0.1"), "", anyone},
		{"a stranger who claims a proxy", tcp("10.2.0.1"), "X-Forwarded-For: 127.0.0.1", anyone},
	}
	r := newRig(t, catalogtest.New())
	ended, end := context.WithCancel(t.Context())
	end() // so that a stream returns
	for _, rt := range r.routes() {
		line := rt.method + " " + rt.path
		need, listed := needs[line]
		if !listed {
			t.Errorf("%s is missing from this test", line)
		}
		for _, c := range callers {
			req, w := r.request(strings.NewReplacer("{$}", "", "{", "", "}", "").Replace(line), c.header), httptest.NewRecorder()
			r.http.Handler.ServeHTTP(w, req.WithContext(context.WithValue(ended, callerKey{}, c.from)))
			if refused := w.Code == http.StatusUnauthorized || w.Code == http.StatusForbidden; refused != (c.has < need) {
				t.Errorf("%s by %s: status %d", line, c.name, w.Code)
			}
		}
	}
}

func TestTheAgentsOwnUserIsRecognisedOnARealSocket(t *testing.T) {
	r, path := newRig(t, catalogtest.New()), filepath.Join(t.TempDir(), "api.sock")
	l, err := unixsock.Listen(path)
	must(t, err)
	go r.Serve(l) //nolint:errcheck // the call below would fail
	must(t, client.Unix(path).Leave(t.Context()))
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.left {
		t.Error("the agent was not told to leave")
	}
}

func TestTLSIsServedOnTCPOnly(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // for its certificate
	issuer.Close()
	cfg := newRig(t, catalogtest.New()).cfg
	cfg.TLS = issuer.TLS
	s, path := New(cfg), filepath.Join(t.TempDir(), "api.sock")
	defer s.Shutdown(t.Context())
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	socket, err := unixsock.Listen(path)
	must(t, err)
	go s.Serve(tcp)    //nolint:errcheck // the calls below would fail
	go s.Serve(socket) //nolint:errcheck // the same

	trust := issuer.Client().Transport.(*http.Transport).TLSClientConfig
	must(t, client.TCP("https://"+tcp.Addr().String(), token+"\n", trust).Undrain(t.Context()))
	must(t, client.Unix(path).Undrain(t.Context()))
	if _, err := client.TCP("http://"+tcp.Addr().String(), "", nil).Self(t.Context()); err == nil {
		t.Error("plain HTTP was answered")
	}
}

func TestWebPagesCannotBorrowLoopbackTrust(t *testing.T) {
	r := newRig(t, catalogtest.New())
	for headers, want := range map[string]int{
		"Host: localhost:7951":            200,
		"Host: [::1]:7951":                200,
		"Host: Agent.Example.Net.:7951":   200,
		"Host: rebound.example.com":       403,
		"Host: 127.0.0.1.example.com":     403,
		"Origin: http://127.0.0.1":        200,
		"Origin: http://127.0.0.1:8080":   403,
		"Origin: https://ops.example.net": 200,
		"Origin: http://ops.example.net":  403,
		"Origin: null":                    403,
		"Sec-Fetch-Site: cross-site":      403,

		"Sec-Fetch-Site: cross-site|Sec-Fetch-Mode: navigate":          200,
		"Host: rebound.example.com|Origin: http://rebound.example.com": 403,
	} {
		got := send(t, r.client, r.request("GET /v1/members", strings.Split(headers, "|")...))
		if got.status != want {
			t.Errorf("%s: status %d, want %d", headers, got.status, want)
		}
		if shared := got.header.Get("Access-Control-Allow-Origin") != ""; shared != (headers == "Origin: https://ops.example.net") {
			t.Errorf("%s: Access-Control-Allow-Origin is %q", headers, got.header.Get("Access-Control-Allow-Origin"))
		}
	}
	for origin, want := range map[string]int{"https://ops.example.net": 204, "https://other.example.net": 403} {
		if got := send(t, r.client, r.request("OPTIONS /v1/self/drain", "Origin: "+origin, "Access-Control-Request-Method: PUT")); got.status != want {
			t.Errorf("preflight from %s: status %d, want %d", origin, got.status, want)
		}
	}
}

func TestNewAccessRulesApplyToOpenConnections(t *testing.T) {
	r := newRig(t, catalogtest.New())
	remote := r.clientAt("10.1.0.9")
	before := send(t, remote, r.request("GET /v1/members"))
	r.SetAccess(Access{})
	after := send(t, remote, r.request("GET /v1/members"))
	if before.status != 200 || after.status != 401 || !strings.Contains(after.body, "10.1.0.9") {
		t.Errorf("before %d, after %d %s", before.status, after.status, after.body)
	}
	if got := send(t, remote, r.request("GET /v1/members", "Authorization: Bearer")); got.status != 401 {
		t.Errorf("an empty token got status %d", got.status)
	}
}

func TestConnectionsPastTheLimitAreToldSoAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.New())
		r.conns.limit = 2
		first := r.open("GET /v1/events")
		r.open("GET /v1/events")
		if got := r.expect("GET /v1/members", 429, "limit of 2"); got.header.Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
		first.Close()
		synctest.Wait()
		r.expect("GET /v1/members", 200)
	})
}

func TestTheLongestIdleConnectionMakesWayButAStreamNever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, catalogtest.New())
		r.conns.limit = 2
		stream := r.open("GET /v1/events")
		stream.frame(api.Snapshot)
		for _, ip := range []string{"127.0.0.2", "127.0.0.3", "127.0.0.4"} {
			if got := send(t, r.clientAt(ip), r.request("GET /healthz")); got.status != 200 {
				t.Errorf("%s got status %d", ip, got.status)
			}
			synctest.Wait()
		}
		r.cluster.Join("new", "10.0.0.2")
		stream.frame(api.MemberJoined)
	})
}
