//go:build linux

package realtime

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/wait"

	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/testbed"
)

// program is what differs between the sides.
type program interface {
	// start runs a member that joins seed, unless that is nil.
	start(c *cluster, member int, seed *testbed.Host) (*agent, error)
}

// agent is one run of a member.
type agent struct {
	*testbed.Process
	// observe copies its reports to the board until it ends, and says why it did.
	observe func() error
	// retag changes its tag, on the board too.
	retag func() error

	dismiss  context.CancelFunc // says that its end is no accident
	observed sync.WaitGroup
}

// venue is what the sides share.
type venue struct {
	ctx     context.Context
	abandon context.CancelCauseFunc
	dir     string
	// turn keeps one side's starts and bursts out of another's milliseconds.
	turn sync.Mutex
}

// cluster is one side. Its methods return no errors: the first one abandons
// the whole race, after which no time passes and no figure is used.
type cluster struct {
	*venue
	membership.Trials
	side    string
	program program
	network *testbed.Network
	agents  []*agent
	born    time.Time

	idleRate     float64
	strayReports int
}

func newCluster(v *venue, side string, p program, members int) (*cluster, error) {
	network, err := testbed.New(members)
	if err != nil {
		return nil, err
	}
	c := &cluster{venue: v, side: side, program: p, network: network, born: time.Now()}
	c.agents = make([]*agent, members)
	c.Trials = membership.Trials{Cluster: c, Board: membership.NewBoard(members, c.Now), Patience: 90 * time.Second}
	return c, nil
}

func (c *cluster) isSwimd() bool {
	_, ours := c.program.(swimd)
	return ours
}

func (c *cluster) check(err error) {
	if err != nil {
		c.abandon(fmt.Errorf("%s: %w", c.side, err))
	}
}

// form starts the members at random times within the span.
func (c *cluster) form(span time.Duration) {
	c.start(0, nil)
	slot, begin := span/time.Duration(len(c.agents)), c.Now()
	for member := 1; member < len(c.agents); member++ {
		c.Wait(begin + time.Duration(member)*slot + rand.N(slot) - c.Now())
		c.start(member, c.network.Hosts[0])
	}
	c.recover()
	c.Wait(aftermath)
}

func (c *cluster) start(member int, seed *testbed.Host) {
	if c.ctx.Err() != nil {
		return
	}
	c.Board.SetUp(member, true)
	a, err := c.program.start(c, member, seed)
	if err != nil {
		c.check(err)
		return
	}
	var needed context.Context
	needed, a.dismiss = context.WithCancel(c.ctx)
	a.observed.Go(func() {
		if err := a.observe(); needed.Err() == nil {
			c.check(fmt.Errorf("%s stopped reporting: %w", membership.Name(member), err))
		}
	})
	c.agents[member] = a
}

// end returns once the board has had the agent's last report.
func (a *agent) end() {
	a.dismiss()
	a.Kill()
	a.observed.Wait()
}

func (c *cluster) close() {
	for _, a := range c.agents {
		if a != nil {
			a.end()
		}
	}
	c.network.Close()
}

// recover waits for a whole cluster, without which no further trial means anything.
func (c *cluster) recover() {
	c.Board.StartClock()
	if c.Settle().GaveUp {
		c.check(errors.New("the members' views are still wrong after " + c.Patience.String()))
	}
}

// falseReports waits out the aftermath of a fault, and counts the false reports since the last count.
func (c *cluster) falseReports() membership.Figure {
	c.Wait(aftermath)
	c.recover()
	return membership.Count(c.Board.FalseReports())
}

// suffer applies a fault for d, and starts the board's clock as it heals.
func (c *cluster) suffer(d time.Duration, fault testbed.Fault) {
	began := c.apply(fault)
	c.Wait(time.Until(began.Add(d)))
	c.Board.StartClock()
	c.apply()
}

func (c *cluster) apply(faults ...testbed.Fault) time.Time {
	at, err := c.network.Apply(faults...)
	c.check(err)
	return at
}

// inTurn acts while no other side does, and leaves time for the effects.
func (c *cluster) inTurn(act func()) {
	c.turn.Lock()
	defer c.turn.Unlock()
	act()
	c.Wait(200 * time.Millisecond)
}

func (c *cluster) Now() time.Duration { return time.Since(c.born) }

func (c *cluster) Wait(d time.Duration) bool { return wait.For(c.ctx, d) == nil }

func (c *cluster) Kill(member int) {
	c.inTurn(func() {
		c.Board.SetUp(member, false)
		c.agents[member].end()
	})
}

func (c *cluster) Cut(member int) {
	c.Board.SetUp(member, false)
	c.apply(testbed.Cut(c.network.Hosts[member]))
}

func (c *cluster) Replace(member int) {
	c.inTurn(func() {
		c.agents[member].end()
		c.apply()
		c.start(member, c.network.Hosts[(member+1)%len(c.agents)])
	})
}

func (c *cluster) Retag(member int) {
	c.inTurn(func() { c.check(c.agents[member].retag()) })
}

func (c *cluster) BytesSent() (total int64) {
	sent, err := c.network.BytesSent()
	c.check(err)
	for _, bytes := range sent {
		total += bytes
	}
	return total
}
