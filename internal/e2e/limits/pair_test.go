//go:build e2e && linux

package limits

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/bench/measure"
)

const mib = 1 << 20

// pair is the agent under test, and a peer that watches it.
type pair struct {
	*agenttest.Agent
	peer *agenttest.Agent
	t    *testing.T
	pid  int
	seen *agenttest.Recording // by the peer
}

// newPair starts two agents, and kills the first if it takes more memory than this.
func newPair(t *testing.T, memory int64, args ...string) *pair {
	a := agenttest.New(t, "subject", args...).Start()
	return watch(t, a, agenttest.New(t, "peer", args...).Joining(a).Start(), memory)
}

func watch(t *testing.T, a, peer *agenttest.Agent, memory int64) *pair {
	a.WaitMember(peer.Name, api.Alive)
	peer.WaitMember(a.Name, api.Alive)
	p := &pair{Agent: a, peer: peer, t: t, pid: a.Self().PID, seen: peer.Record()}
	stopped := make(chan struct{})
	t.Cleanup(func() { <-stopped })
	go func() {
		defer close(stopped)
		p.capMemory(memory)
	}()
	return p
}

func (p *pair) capMemory(limit int64) {
	var peak int64
	for tick := time.Tick(50 * time.Millisecond); peak <= limit; {
		select {
		case <-tick:
			used, _ := measure.AnonymousMemory(p.pid) // an agent that has gone fails the test elsewhere
			peak = max(peak, used)
		case <-p.t.Context().Done():
			p.t.Logf("the agent took at most %d MiB, of %d allowed", peak/mib, limit/mib)
			return
		}
	}
	p.t.Errorf("the agent took %d MiB, and is allowed %d", peak/mib, limit/mib)
	_ = syscall.Kill(p.pid, syscall.SIGKILL)
}

func (p *pair) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *pair) token() string {
	text, err := os.ReadFile(filepath.Join(p.DataDir, "token"))
	p.must(err)
	return strings.TrimSpace(string(text))
}

// stillWorks checks that the agent gossips, answers new callers on every listener, writes
// to its disk and detects a failure, and that the peer has never taken it for failed.
func (p *pair) stillWorks() {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), agenttest.Patience)
	defer cancel()
	p.peer.Register("canary", api.Registration{Port: 80})
	p.WaitHealthy("canary", 1)
	for _, network := range []string{"udp", "tcp"} {
		resolver := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, p.DNS)
		}}
		_, _, err := resolver.LookupSRV(ctx, "canary", "tcp", "swim.internal.")
		p.must(err)
	}
	for _, c := range []*client.Client{client.Unix(p.Socket()), client.TCP("http://"+p.HTTP, p.token(), nil)} {
		defer c.Close()
		_, err := c.Publish(ctx, "canary", nil, client.PublishOptions{Acks: 2})
		p.must(err)
	}
	p.seen.Never(api.MemberFailed, api.MemberLeft)
	p.peer.Kill()
	p.WaitMember(p.peer.Name, api.Failed)
	p.peer.Start()
	p.WaitMember(p.peer.Name, api.Alive)
}

// events returns the published events that an agent has, up to the first with a topic.
func events(t *testing.T, a *agenttest.Agent, until string) (items []api.Item) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), agenttest.Patience)
	defer cancel()
	found := fmt.Errorf("found %s", until)
	err := a.Client.Follow(ctx, client.FeedFilter{Kinds: []string{"event"}, Since: api.Oldest}, func(line api.Line) error {
		if items = append(items, line.Item); line.Topic == until {
			return found
		}
		return nil
	}, nil)
	if len(items) == 0 || items[len(items)-1].Topic != until {
		t.Fatalf("%s has %d events, and none of the topic %s: %v", a.Name, len(items), until, err)
	}
	return items
}
