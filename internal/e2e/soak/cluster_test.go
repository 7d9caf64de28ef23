//go:build e2e

package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed"
)

const (
	clusterSize   = 32
	residentCount = 30
	steadyCount   = 12
	// retentionBytes holds about two minutes of the load, far more than any fault lasts: so no gap is excused.
	retentionBytes = 2 << 20
)

type cluster struct {
	network *testbed.Network
	members []*member
}

// residents keep their names and data throughout, and carry the load.
func (c *cluster) residents() []*member { return c.members[:residentCount] }

// steady are the residents that run from start to end, so that a leak has time to show.
func (c *cluster) steady() []*member { return c.members[:steadyCount] }

// profiled lives like the steady ones. It is not judged with them, since profiling takes memory of its own.
func (c *cluster) profiled() *member { return c.members[steadyCount] }

// mortal are the other residents.
func (c *cluster) mortal() []*member { return c.members[steadyCount+1 : residentCount] }

// visitors are replaced by members with new names and empty folders.
func (c *cluster) visitors() []*member { return c.members[residentCount:] }

// member is one host's agent, over all its runs.
type member struct {
	*client.Client
	index int
	host  *testbed.Host
	spec  testbed.AgentSpec
	run   *testbed.Agent

	// published and written are what the agent has acknowledged.
	published   int
	written     state
	reader      reader
	mirror      mirror
	valueMirror valueMirror
	samples     []sample
	profiles    []string // paths
}

// keyFile is not the testbed's own, which each start would put back.
func (m *member) keyFile() string { return filepath.Join(m.spec.Dir, "rotating-keyring") }

func (m *member) blame(err error) error {
	if err != nil {
		return fmt.Errorf("on %s: %w", filepath.Base(m.spec.Dir), err)
	}
	return nil
}

func (m *member) checkRunning() error {
	select {
	case <-m.run.Process.Exited():
		return m.blame(fmt.Errorf("the agent ended by itself; its log:\n%s", m.run.Log()))
	default:
		return nil
	}
}

// form starts all agents, and waits until they know each other.
func (s *soak) form() {
	dir, err := os.MkdirTemp("", "swimd-soak-") // t.TempDir may leave no room for a socket's name
	s.must(err)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("the agents' logs and data are kept in %s", dir)
		} else {
			os.RemoveAll(dir)
		}
	})
	s.network, err = testbed.New(clusterSize)
	s.must(err)
	s.t.Cleanup(s.network.Close)
	for i, host := range s.network.Hosts {
		m := &member{index: i, host: host, written: newState()}
		m.spec = testbed.AgentSpec{Command: []string{agenttest.Binary(s.t)}, Name: fmt.Sprint("m", i), Dir: filepath.Join(dir, fmt.Sprint("m", i))}
		m.spec.Flags = []string{"--key-file", m.keyFile(), "--event-retention", "5m", "--event-retention-size", fmt.Sprint(retentionBytes>>20, "MiB")}
		if i == steadyCount {
			m.spec.Command = slices.Concat(finelyProfiled, m.spec.Command)
		}
		if i > 0 {
			m.spec.Seed = s.network.Hosts[s.rand.IntN(min(i, steadyCount))]
		}
		s.install(m, []byte(testbed.Key))
		m.Client, s.members = m.run.Client, append(s.members, m)
	}
	for _, m := range s.steady() {
		_, err := m.Register(s.ctx, anchor(m), api.Registration{Port: anchorPort(m)})
		s.must(err)
		m.written.ports[anchor(m)] = anchorPort(m)
	}
	s.await(s.members, s.checkView)
}

// install starts a member in a folder that holds only its keys.
func (s *soak) install(m *member, keys []byte) {
	s.must(os.RemoveAll(m.spec.Dir))
	s.must(os.Mkdir(m.spec.Dir, 0o700))
	s.must(os.WriteFile(m.keyFile(), keys, 0o600))
	s.start(m)
}

func (s *soak) start(m *member) {
	run, err := m.host.StartAgent(s.ctx, m.spec)
	s.must(m.blame(err))
	m.run = run
}
