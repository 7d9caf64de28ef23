package httpapi

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/feed"
	"github.com/swimd/swimd/internal/groups"
	"github.com/swimd/swimd/internal/kv/kvtest"
	"github.com/swimd/swimd/internal/registry"
	"github.com/swimd/swimd/internal/replica"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

const token = "sesame"

// rig is a server with a real catalog, feed and registry. Only the protocol is
// played, and connections are pipes, so that tests can run in virtual time.
type rig struct {
	*Server
	t       *testing.T
	cluster *catalogtest.Cluster
	values  *kvtest.Member
	replica *loneReplica // set by withGroups
	pipes   *pipeListener
	client  *http.Client

	mu   sync.Mutex
	left bool
}

func newRig(t *testing.T, cluster *catalogtest.Cluster) *rig {
	r := &rig{t: t, cluster: cluster, pipes: &pipeListener{make(chan net.Conn), make(chan struct{})}}
	items, log := feed.New(cluster.Catalog), slog.New(slog.DiscardHandler)
	cluster.Join("self", "10.0.0.1")
	disk, err := store.Open(t.TempDir())
	must(t, err)
	reg, err := registry.Open(registry.Config{Store: disk, Catalog: cluster.Catalog, Log: log})
	must(t, err)
	reg.Start(r)
	r.values = kvtest.New(t, "self")
	events, err := eventlog.Open(t.TempDir(), "default")
	must(t, err)
	// Its replica never starts, so it is never ready.
	unsynced, err := groups.Open(groups.Config{Store: disk, Log: events, Replica: replica.New(disk, "default", events, log)})
	must(t, err)
	r.Server = New(Config{Values: r.values.Store, Groups: unsynced, Agent: r, Operator: r, Publisher: r, Metrics: http.NotFoundHandler(), Catalog: cluster.Catalog, Feed: items.WithValues(r.values.Store), Registry: reg, Log: log, Access: Access{
		Token: token, Allow: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")},
		Hosts: []string{"agent.example.net"}, Origins: []string{"https://ops.example.net"},
	}})
	r.client = r.clientAt("127.0.0.1")
	go r.Serve(r.pipes) //nolint:errcheck // pipes do not fail
	t.Cleanup(func() {
		reg.Close()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		r.Shutdown(ctx)
		disk.Close()
	})
	return r
}

func (r *rig) Status() api.Self         { return api.Self{Name: "self"} }
func (r *rig) RTT(string) time.Duration { return 1500 * time.Microsecond }
func (r *rig) Addr() netip.AddrPort     { return netip.MustParseAddrPort("10.0.0.1:7950") }

func (r *rig) Write(entries ...swim.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cluster.Write("self", entries...)
}

func (r *rig) Join(context.Context, []string) error { return errors.New("the seed refused") }

func (r *rig) Reload() (api.Reloaded, error)                                          { return api.Reloaded{}, nil }
func (r *rig) Keys(context.Context) (api.Keys, error)                                 { return api.Keys{}, nil }
func (r *rig) Examine(context.Context, api.Self, []*api.Member) []api.Finding         { return nil }
func (r *rig) ChangeKeys(context.Context, api.KeyChange, func(api.KeyProgress)) error { return nil }

func (r *rig) Publish(disseminate.Publication) (disseminate.Receipt, error) {
	return disseminate.Receipt{}, disseminate.ErrBusy
}

func (r *rig) Leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.left = true
}

func (r *rig) Forget(name string) error {
	switch m := r.cluster.Member(name); {
	case m == nil:
		return swim.ErrUnknownMember
	case m.Status.Live():
		return swim.ErrMemberLive
	}
	return nil
}

// clientAt returns a client whose connections seem to be TCP from this address.
func (r *rig) clientAt(ip string) *http.Client {
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return r.pipes.dial(ip), nil
	}}
	r.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// request builds "METHOD /path" or "METHOD /path body", with headers as "Name: value".
func (r *rig) request(line string, headers ...string) *http.Request {
	parts := append(strings.SplitN(line, " ", 3), "")
	req, err := http.NewRequestWithContext(r.t.Context(), parts[0], "http://127.0.0.1"+parts[1], strings.NewReader(parts[2]))
	must(r.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if name != "" {
			req.Header.Set(name, value)
		}
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	return req
}

const withToken = "Authorization: Bearer " + token

type answer struct {
	status int
	header http.Header
	body   string
}

func send(t *testing.T, client *http.Client, req *http.Request) answer {
	t.Helper()
	resp, err := client.Do(req)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	return answer{resp.StatusCode, resp.Header, string(body)}
}

// expect makes a request with the token, and checks its status and that its body has each text.
func (r *rig) expect(line string, status int, texts ...string) answer {
	r.t.Helper()
	got := send(r.t, r.client, r.request(line, withToken))
	if got.status != status {
		r.t.Errorf("%.80s: status %d, want %d: %s", line, got.status, status, got.body)
	}
	body := got.body
	if got.status >= 400 {
		p := decode[api.Problem](r.t, got.body)
		if got.header.Get("Content-Type") != "application/problem+json" || p.Status != got.status || p.Title == "" {
			r.t.Errorf("%.80s: not a problem document: %v %s", line, got.header, got.body)
		}
		body = p.Detail
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			r.t.Errorf("%.80s: %q is not in %s", line, text, body)
		}
	}
	return got
}

// lines is an open stream.
type lines struct {
	*bufio.Reader
	io.Closer
	t *testing.T
}

func (r *rig) open(line string, headers ...string) lines {
	r.t.Helper()
	resp, err := r.client.Do(r.request(line, headers...)) //nolint:bodyclose // the cleanup does
	must(r.t, err)
	r.t.Cleanup(func() { resp.Body.Close() })
	if resp.StatusCode != http.StatusOK {
		r.t.Fatalf("%s: status %d", line, resp.StatusCode)
	}
	return lines{bufio.NewReader(resp.Body), resp.Body, r.t}
}

func (l lines) next() string {
	l.t.Helper()
	line, err := l.ReadString('\n')
	must(l.t, err)
	return strings.TrimSuffix(line, "\n")
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return v
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

type pipeFrom struct {
	net.Conn
	remote net.Addr
}

func (p pipeFrom) RemoteAddr() net.Addr { return p.remote }

func (l *pipeListener) dial(ip string) net.Conn {
	client, server := net.Pipe()
	l.conns <- pipeFrom{server, &net.TCPAddr{IP: net.ParseIP(ip), Port: 50000}}
	return client
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	close(l.closed)
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
