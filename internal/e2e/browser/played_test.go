//go:build e2e

package browser

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/feed"
	"github.com/swimd/swimd/internal/registry"
	"github.com/swimd/swimd/internal/store"
)

// played is the real catalog, feed and HTTP server, with the test in the
// protocol's place: for sizes and names that real agents on one machine cannot have.
type played struct {
	httpapi.Agent // nil: the page calls none of the methods that are left to it
	*catalogtest.Cluster
	addr string
	self api.Self
}

func play(t *testing.T, self api.Self) *played {
	p := &played{Cluster: catalogtest.New(), self: self}
	log := slog.New(slog.DiscardHandler)
	disk, err := store.Open(t.TempDir())
	must(t, err)
	reg, err := registry.Open(registry.Config{Store: disk, Catalog: p.Catalog, Log: log})
	must(t, err)
	server := httpapi.New(httpapi.Config{Agent: p, Catalog: p.Catalog, Feed: feed.New(p.Catalog), Registry: reg, Log: log})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p.addr = l.Addr().String()
	go server.Serve(l) //nolint:errcheck // it ends with Shutdown
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		server.Shutdown(ctx)
		disk.Close()
	})
	return p
}

func (p *played) Status() api.Self         { return p.self }
func (p *played) RTT(string) time.Duration { return 420 * time.Microsecond }

// Join is in both embedded types. This is the server's, which the page never calls.
func (p *played) Join(ctx context.Context, seeds []string) error { return p.Agent.Join(ctx, seeds) }

func nodeName(i int) string { return fmt.Sprint("node-", i) }

// populate adds node-0 and on, in four zones, each with three instances.
func (p *played) populate(members int) {
	services := []string{"api", "auth", "billing", "cache", "ingest", "queue", "search", "web"}
	for i := range members {
		p.Cluster.Join(nodeName(i), fmt.Sprintf("10.0.%d.%d", i/250, i%250+1))
		entries := catalog.TagEntries(nil, map[string]string{"zone": string("abcd"[i%4]), "rack": fmt.Sprint("r", i/40)})
		for _, name := range []string{"metrics", "logs", services[i/4%len(services)]} {
			entries = append(entries, catalogtest.Instance(catalog.Spec{ID: name, Name: name, Port: 8000 + len(name), Tags: []string{"v2"}}, true))
		}
		p.Write(nodeName(i), entries...)
	}
}
