//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed"
)

// lan is a few hosts whose network a test breaks.
type lan struct {
	*testbed.Network
	t      *testing.T
	agents []*testbed.Agent

	mu       sync.Mutex
	failures []string // every report of one, by any agent
}

func newLAN(t *testing.T, hosts int) *lan {
	t.Helper()
	network, err := testbed.New(hosts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(network.Close)
	return &lan{Network: network, t: t}
}

func (l *lan) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lan) apply(faults ...testbed.Fault) {
	l.t.Helper()
	_, err := l.Apply(faults...)
	l.must(err)
}

// startNext starts the next host's agent, which joins through the first.
func (l *lan) startNext(flags ...string) *testbed.Agent {
	l.t.Helper()
	spec := testbed.AgentSpec{Command: []string{agenttest.Binary(l.t)}, Name: fmt.Sprint("m", len(l.agents)), Dir: l.shortTempDir(), Flags: flags}
	if len(l.agents) > 0 {
		spec.Seed = l.Hosts[0]
	}
	a, err := l.Hosts[len(l.agents)].StartAgent(l.t.Context(), spec)
	l.must(err)
	l.agents = append(l.agents, a)

	var following sync.WaitGroup
	following.Go(func() { l.noteFailures(l.t.Context(), a) })
	l.t.Cleanup(func() {
		following.Wait()
		a.Close()
		if l.t.Failed() {
			l.t.Logf("%s wrote:\n%.4000s", a.Name, a.Log())
		}
	})
	return a
}

// shortTempDir leaves room for a socket's name, which t.TempDir may not.
func (l *lan) shortTempDir() string {
	dir, err := os.MkdirTemp("", "swimd-")
	l.must(err)
	l.t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func (l *lan) noteFailures(ctx context.Context, a *testbed.Agent) {
	err := a.Follow(ctx, client.FeedFilter{}, func(line api.Line) error {
		if line.Type == api.MemberFailed {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.failures = append(l.failures, fmt.Sprintf("%s reports %s failed by %s", a.Name, line.Member.Name, line.Origin))
		}
		return nil
	}, nil)
	if ctx.Err() == nil {
		l.t.Errorf("follow %s: %v", a.Name, err)
	}
}

// form starts the remaining agents, and waits until all hold all alive.
func (l *lan) form() {
	l.t.Helper()
	for len(l.agents) < len(l.Hosts) {
		l.startNext()
	}
	for _, subject := range l.agents {
		l.awaitAll(subject, func(m api.MemberReport) bool { return m.Status == api.Alive })
	}
}

// awaitAll waits until each other agent's view of subject passes.
func (l *lan) awaitAll(subject *testbed.Agent, pass func(api.MemberReport) bool) {
	l.t.Helper()
	for _, a := range l.agents {
		agenttest.Eventually(l.t, func() error {
			if a == subject {
				return nil
			}
			m, err := a.Member(l.t.Context(), subject.Name)
			if err == nil && !pass(m) {
				return fmt.Errorf("%s holds %.500s", a.Name, fmt.Sprintf("%+v", m))
			}
			return err
		})
	}
}

// awaitProbes waits until every agent has measured a round trip to every other.
// That needs an odd number of them, since in an even ring some are never paired.
func (l *lan) awaitProbes() {
	l.t.Helper()
	for _, subject := range l.agents {
		l.awaitAll(subject, func(m api.MemberReport) bool { return m.RTTMS > 0 })
	}
}

// spreadLargeTags has each agent take a tag that needs many datagrams, and waits until all have it.
func (l *lan) spreadLargeTags() {
	l.t.Helper()
	for _, a := range l.agents {
		value := strings.Repeat(a.Name, 10<<10/len(a.Name))
		_, err := a.PatchTags(l.t.Context(), map[string]*string{"large": &value})
		l.must(err)
		l.awaitAll(a, func(m api.MemberReport) bool { return m.Tags["large"] == value })
	}
}

// awaitProblem waits until one of an agent's problems matches a regular expression.
func (l *lan) awaitProblem(a *testbed.Agent, pattern string) {
	l.t.Helper()
	agenttest.Eventually(l.t, func() error {
		self, err := a.Self(l.t.Context())
		if err == nil && !slices.ContainsFunc(self.Problems, regexp.MustCompile(pattern).MatchString) {
			return fmt.Errorf("%s has the problems %q, and none matches %q", a.Name, self.Problems, pattern)
		}
		return err
	})
}

func (l *lan) wantNoFailures() {
	l.t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.failures) > 0 {
		l.t.Errorf("false reports: %q", l.failures)
	}
}

func gossipAddr(h *testbed.Host) string { return netip.AddrPortFrom(h.Addr, 7950).String() }
