//go:build linux

package events

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/swimd/swimd/internal/wait"

	serfclient "github.com/hashicorp/serf/client"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

// cluster is one program's agents, on a network of their own. Each reports to the tally.
type cluster struct {
	network *testbed.Network
	members []member
	tally   load.Tally
}

// member is an agent, as a client that stays connected sees it.
type member struct {
	// publish returns once the agent has accepted the event with this number.
	publish func(event int) error
	alive   func() (int, error)
}

// starter runs the agent of one host. It joins the first host's, unless it is that one.
type starter func(ctx context.Context, c *cluster, index int) (member, error)

// An event's number is its topic, or for Serf its name, after this prefix.
const numberPrefix = "e"

var payload = load.AppendPayload(nil, 0)

func name(index int) string { return fmt.Sprint("m", index) }

func (c *cluster) seed(index int) *testbed.Host {
	if index == 0 {
		return nil
	}
	return c.network.Hosts[0]
}

// form starts the members, and returns once each knows all. The caller closes the network, if there is one.
func (c *cluster) form(ctx context.Context, p plan, start starter) (err error) {
	if c.network, err = testbed.New(p.members); err != nil {
		return err
	}
	c.tally.Members = p.members
	for i := range p.members {
		m, err := start(ctx, c, i)
		if err != nil {
			return err
		}
		c.members = append(c.members, m)
		if err := wait.For(ctx, rand.N(2*p.startup/time.Duration(p.members))); err != nil {
			return err
		}
	}
	return fleet.Await(ctx, func() error {
		for i, m := range c.members {
			if alive, err := m.alive(); err != nil || alive != p.members {
				return fmt.Errorf("%s knows %d live members (%v)", name(i), alive, err) //nolint:errorlint // it may be nil
			}
		}
		return nil
	})
}

func (c *cluster) close() {
	if c.network != nil {
		c.network.Close()
	}
}

// bytesSent is the mean over the members.
func (c *cluster) bytesSent() (mean float64, err error) {
	sent, err := c.network.BytesSent()
	for _, bytes := range sent {
		mean += float64(bytes) / float64(len(sent))
	}
	return mean, err
}

func (b *bench) startSwimd(ctx context.Context, c *cluster, index int) (member, error) {
	a, err := c.network.Hosts[index].StartAgent(ctx, testbed.AgentSpec{
		Command: []string{b.swimd}, Name: name(index), Dir: filepath.Join(b.Dir, "spread", name(index)), Seed: c.seed(index),
	})
	if err != nil {
		return member{}, err
	}
	// It ends with ctx. Any earlier end shows as events that never come.
	go a.Follow(ctx, client.FeedFilter{Kinds: []string{"event"}}, func(line api.Line) error { //nolint:errcheck
		if event, err := strconv.Atoi(strings.TrimPrefix(line.Topic, numberPrefix)); err == nil {
			c.tally.Saw(index, event)
		}
		return nil
	}, nil)
	return member{
		publish: func(event int) error {
			_, err := a.Publish(ctx, numberPrefix+strconv.Itoa(event), payload, client.PublishOptions{})
			return err
		},
		alive: func() (int, error) {
			self, err := a.Self(ctx)
			return self.Members["alive"], err
		},
	}, nil
}

// serfEvent is logged as Serf delivers. Its RPC stream would drop events in a burst, which is not the protocol's fault.
var serfEvent = regexp.MustCompile(`agent: Received event: user-event: ` + numberPrefix + `(\d+)`)

func serfStarter(binary string) starter {
	return func(ctx context.Context, c *cluster, index int) (member, error) {
		host := c.network.Hosts[index]
		_, log, err := host.StartSerf([]string{binary, "agent"}, name(index), c.seed(index))
		if err != nil {
			return member{}, err
		}
		go c.readSerfLog(log, index)
		var rpc *serfclient.RPCClient
		err = fleet.Await(ctx, func() error {
			return host.Do(func() (err error) {
				rpc, err = serfclient.NewRPCClient("127.0.0.1:7373")
				return err
			})
		})
		if err != nil {
			return member{}, err
		}
		context.AfterFunc(ctx, func() { rpc.Close() })
		return member{
			publish: func(event int) error { return rpc.UserEvent(numberPrefix+strconv.Itoa(event), payload, false) },
			alive: func() (int, error) {
				members, err := rpc.MembersFiltered(nil, "alive", "")
				return len(members), err
			},
		}, nil
	}
}

func (c *cluster) readSerfLog(log *os.File, index int) {
	defer log.Close()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := serfEvent.FindSubmatch(lines.Bytes()); match != nil {
			event, _ := strconv.Atoi(string(match[1]))
			c.tally.Saw(index, event)
		}
	}
}
