//go:build e2e

package browser

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/swim"
)

func TestThePageOutlivesItsAgent(t *testing.T) {
	agents := agenttest.Cluster(t, "alpha", "bravo")
	alpha, bravo := agents[0], agents[1]
	b := newTab(t, outage).visit(alpha.HTTP).wait("#headline", "All is well")

	alpha.Kill()
	b.wait("#connection", "Disconnected").wait("#verdict", `Disconnected from alpha This is the cluster as it was at \d\d:`)
	b.wait("#table .rows", "alpha .* bravo").photograph("disconnected")
	bravo.Register("web", api.Registration{Port: 8080})
	alpha.Start()
	b.wait("#connection", "Live").wait("#headline", "All is well").wait("#table-1", "^bravo .* web")

	// A frozen agent keeps the stream open, and says nothing.
	alpha.Signal(syscall.SIGSTOP)
	b.wait("#connection", "Disconnected")
	alpha.Signal(syscall.SIGCONT)
	b.wait("#connection", "Live").wait("#headline", "All is well")
}

// A browser's own EventSource gives up for good at a 502.
func TestBehindAProxyThePageResumesAfterErrorsAndMissesNothing(t *testing.T) {
	p := play(t, api.Self{Name: "node-0"})
	p.populate(3)
	via := newProxy(t, p.addr)
	b := newTab(t, outage).visit(via.page).wait("#headline", "All is well")

	via.broken.Store(true)
	via.CloseClientConnections()
	p.SetStatus("node-2", swim.Suspect)
	b.wait("#connection", "Disconnected")
	agenttest.Eventually(t, func() error {
		if via.refused.Load() < 3 {
			return errors.New("the page has stopped trying")
		}
		return nil
	})
	via.broken.Store(false)
	b.wait("#verdict", "Needs attention 1 member suspect: node-2")
	if feed := b.text("#changes"); strings.Count(feed, "snapshot") != 1 || strings.Count(feed, "member.suspect") != 1 {
		t.Errorf("the feed did not resume from its cursor: %s", feed)
	}
	via.waitOneStream(t)
}

func TestWhenTheAgentRefusesThePageSaysWhy(t *testing.T) {
	a := agenttest.New(t, "alpha").Start()
	var host atomic.Value
	host.Store(a.HTTP)
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: a.HTTP})
		r.Out.Host = host.Load().(string)
	}})
	t.Cleanup(server.Close)
	front := server.Listener.Addr().String()

	// Under another Host the scripts are of a foreign origin, so the document must speak alone.
	b := newTab(t, outage).visit(front).wait("#verdict", "scripts have not run.* http_origins")
	host.Store(front)
	b.visit(front).wait("#headline", "All is well")
	host.Store("unlisted.example.net")
	b.wait("#verdict", "Disconnected .* add the name to http_hosts")
}

// A browser has six connections for all its tabs on one agent.
func TestOnlyTheTabInViewHoldsAStream(t *testing.T) {
	p := play(t, api.Self{Name: "node-0"})
	p.populate(3)
	via := newProxy(t, p.addr)
	first := open(t, via.page)
	first.another().visit(via.page).wait("#headline", "All is well")
	via.waitOneStream(t)
	p.SetStatus("node-2", swim.Failed)
	first.raise().wait("#headline", "A member has failed").wait("#changes", "member.failed")
	via.waitOneStream(t)
}

// proxy serves an agent under a prefix, and answers 502 while it is broken.
type proxy struct {
	*httptest.Server
	page             string
	broken           atomic.Bool
	refused, streams atomic.Int32
}

func newProxy(t *testing.T, agent string) *proxy {
	p, forward := &proxy{}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: agent})
	p.Server = httptest.NewServer(http.StripPrefix("/swimd", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.broken.Load() {
			p.refused.Add(1)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if r.URL.Path == "/v1/events" {
			p.streams.Add(1)
			defer p.streams.Add(-1)
		}
		forward.ServeHTTP(w, r)
	})))
	t.Cleanup(p.Close)
	p.page = p.Listener.Addr().String() + "/swimd/"
	return p
}

func (p *proxy) waitOneStream(t *testing.T) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		if n := p.streams.Load(); n != 1 {
			return fmt.Errorf("%d streams are open", n)
		}
		return nil
	})
}
