package health

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/swimd/swimd/internal/wait"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/systemd"
)

const (
	// firstRetry is the first wait for the port of an instance that is still starting.
	firstRetry = 50 * time.Millisecond
	// busGrace is how long a healthy verdict stands while systemd cannot be
	// asked: a restart of D-Bus says nothing about the unit.
	busGrace = 5 * time.Second
)

// Status is the verdict on an instance. The zero Status means not yet checked.
type Status struct {
	Healthy   bool      `cbor:"1,keyasint,omitempty"`
	Output    string    `cbor:"2,keyasint,omitempty"`
	CheckedAt time.Time `cbor:"3,keyasint,omitzero"`
}

// Checker runs the checks of one agent. The zero Checker is ready for use.
type Checker struct {
	units   systemd.Units
	running sync.WaitGroup
}

// Start runs a normalized check at once and from then on, taking over from an
// earlier status. It calls changed, with no lock held, when the health changes.
func (c *Checker) Start(check api.Check, target Target, from Status, changed func()) *Monitor {
	ctx, cancel := context.WithCancel(context.Background())
	m := &Monitor{check: check, changed: changed, ctx: ctx, cancel: cancel, status: from}
	switch {
	case check.TTL != 0:
		m.startTTL()
	case check.Unit != "":
		c.running.Go(func() { m.followUnit(&c.units) })
	default:
		c.running.Go(func() { m.poll(newProbe(check, target)) })
	}
	return m
}

// Close waits for the monitors, which must all be stopped, so that no command outlives the agent.
func (c *Checker) Close() {
	c.running.Wait()
	c.units.Close()
}

// Monitor is one running check.
type Monitor struct {
	check   api.Check
	changed func()
	ctx     context.Context
	cancel  context.CancelFunc

	mu     sync.Mutex
	status Status
	streak int         // results in a row that disagree with status
	lapse  *time.Timer // ends a ttl
	due    time.Time   // when lapse should fire
}

// Status returns the current verdict.
func (m *Monitor) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status
}

// Stop ends the check, and leaves its status as it is. It does not wait.
func (m *Monitor) Stop() {
	m.cancel()
	if m.lapse != nil {
		m.lapse.Stop()
	}
}

// Heartbeat renews a ttl check.
func (m *Monitor) Heartbeat(note string) {
	m.update(func() {
		m.renew()
		m.record(true, note)
	})
}

// startTTL gives an inherited verdict a whole ttl: heartbeats may have had no agent to reach.
func (m *Monitor) startTTL() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.status == (Status{}) {
		m.status.Output = "waiting for the first heartbeat"
	}
	m.lapse = time.AfterFunc(time.Duration(m.check.TTL), func() {
		m.update(func() {
			if !time.Now().Before(m.due) { // else a heartbeat got the lock first
				m.record(false, fmt.Sprintf("no heartbeat for %v", m.check.TTL))
			}
		})
	})
}

func (m *Monitor) renew() {
	m.due = time.Now().Add(time.Duration(m.check.TTL))
	m.lapse.Reset(time.Duration(m.check.TTL))
}

func (m *Monitor) followUnit(units *systemd.Units) {
	var lostAt time.Time
	units.Follow(m.ctx, m.check.Unit, func(state systemd.UnitState, err error) {
		if err == nil {
			lostAt = time.Time{}
			m.update(func() { m.record(state.Up(), fmt.Sprintf("%s is %v", m.check.Unit, state)) })
			return
		}
		if lostAt.IsZero() {
			lostAt = time.Now()
		}
		m.update(func() { m.record(m.status.Healthy && time.Since(lostAt) < busGrace, err.Error()) })
	})
}

// poll runs one probe at a time, an interval apart.
func (m *Monitor) poll(run probe) {
	starting, retry := !m.Status().Healthy, firstRetry
	for {
		output, err := m.runOnce(run)
		m.update(func() { m.record(err == nil, output) })

		pause := time.Duration(m.check.Interval)
		// An instance is often registered just before it listens.
		if starting = starting && err != nil && retry < pause; starting && errors.Is(err, syscall.ECONNREFUSED) {
			pause, retry = retry, retry+retry/8
		}
		if wait.For(m.ctx, pause) != nil {
			return
		}
	}
}

func (m *Monitor) runOnce(run probe) (string, error) {
	ctx, cancel := context.WithTimeout(m.ctx, time.Duration(m.check.Timeout))
	defer cancel()
	output, err := run(ctx)
	if err == nil {
		return output, nil
	}
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		err = fmt.Errorf("timed out after %v", m.check.Timeout)
	}
	return err.Error() + "\n" + output, err
}

// update runs change under the lock, unless the monitor is stopped, and reports a change of health.
func (m *Monitor) update(change func()) {
	m.mu.Lock()
	was := m.status.Healthy
	if m.ctx.Err() == nil {
		change()
	}
	is := m.status.Healthy
	m.mu.Unlock()
	if is != was {
		m.changed()
	}
}

// record applies the thresholds to a result. With no verdict to defend, the first result decides.
func (m *Monitor) record(passed bool, output string) {
	needed := m.check.Fall
	if passed {
		needed = m.check.Rise
	}
	if m.streak++; passed == m.status.Healthy || m.streak >= needed || m.status == (Status{}) {
		m.status.Healthy, m.streak = passed, 0
	}
	m.status.Output, m.status.CheckedAt = capText(output), time.Now()
}
