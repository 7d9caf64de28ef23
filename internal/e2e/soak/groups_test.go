//go:build e2e

package soak

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/wait"
)

const (
	// The groups consume only this topic. All publishers share its few keys.
	ordersTopic, orderKeys = "orders", 12
	instancesPerGroup      = 4
	ackTimeout             = 3 * time.Second
)

var groupNames = []string{"billing", "shipping"}

var errNack, errDied = errors.New("nacked"), errors.New("died")

// order is an event of ordersTopic.
type order struct{ from, number int }

// orderBook judges what the groups do with the orders.
type orderBook struct {
	mu sync.Mutex
	// open holds the orders that a group has not handled.
	open map[groupKey]map[order]bool
}

type groupKey struct{ group, key string }

// add comes before the publish, which is repeated until it is acknowledged.
func (b *orderBook) add(key string, o order) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		b.open = map[groupKey]map[order]bool{}
	}
	for _, group := range groupNames {
		if b.open[groupKey{group, key}] == nil {
			b.open[groupKey{group, key}] = map[order]bool{}
		}
		b.open[groupKey{group, key}][o] = true
	}
}

// start requires that each order of the key that caused this one has been handled, whoever published it.
func (b *orderBook) start(group string, item api.Item) (order, error) {
	var e event
	if item.Type != api.Event {
		return order{}, fmt.Errorf("%s has lost events: %s %s %+v", group, item.Type, item.Reason, item.Missed)
	}
	if err := json.Unmarshal(item.Bytes(), &e); err != nil {
		return order{}, fmt.Errorf("%s is garbled: %w", item.ID, err)
	}
	e.Seen[e.From] = e.Number - 1
	b.mu.Lock()
	defer b.mu.Unlock()
	for o := range b.open[groupKey{group, item.Key}] {
		if o.number <= e.Seen[o.from] {
			return o, fmt.Errorf("out of turn: %s started event %d of m%d (%s) before it had handled event %d of m%d, with the same key", group, e.Number, e.From, item.ID, o.number, o.from)
		}
	}
	return order{e.From, e.Number}, nil
}

// handled comes just before the ack. It reports whether this is the first time.
func (b *orderBook) handled(group, key string, o order) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	open := b.open[groupKey{group, key}]
	defer delete(open, o)
	return open[o]
}

func (b *orderBook) checkAllHandled() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for k, open := range b.open {
		if len(open) > 0 {
			return fmt.Errorf("skipped: %s has not handled these events of %s, by publisher and number: %v", k.group, k.key, open)
		}
	}
	return nil
}

// consume runs the groups' instances until the test ends. Each moves to another member whenever it stops.
func (s *soak) consume() {
	for _, group := range groupNames {
		_, err := s.steady()[0].SetGroup(s.ctx, group, api.GroupSettings{Topics: []string{ordersTopic}, AckTimeout: new(api.Duration(ackTimeout))})
		s.must(err)
		s.await(s.members, func(ctx context.Context, m *member) error { return m.checkSettled(ctx, group) })
		for i := range instancesPerGroup {
			random, hosts := s.newRand(), s.mortal()
			if i == 0 {
				hosts = s.steady()
			}
			s.subscribers.Go(func() {
				for wait.For(s.ctx, between(random, 0, time.Second)) == nil {
					s.runInstance(group, pick(random, hosts), random)
				}
			})
		}
	}
}

func (s *soak) runInstance(group string, m *member, random *rand.Rand) {
	life, cancel := context.WithTimeout(s.ctx, between(random, 10*time.Second, time.Minute))
	defer cancel()
	var mu sync.Mutex
	roll := func() int {
		mu.Lock()
		defer mu.Unlock()
		return random.IntN(100)
	}
	opts := client.ConsumeOptions{Concurrency: 4, Notify: func(outage error) {
		if outage != nil {
			s.count("outages of an instance's agent", 1)
		}
	}}
	err := m.Consume(life, group, opts, func(ctx context.Context, item api.Item) error {
		o, err := s.orders.start(group, item)
		if err != nil {
			s.fail(m.blame(err))
			return client.Abort(err)
		}
		switch fate := roll(); {
		case fate == 0:
			return client.Abort(errDied) // its stream closes, with the item unsettled
		case fate == 1:
			s.count("orders held past their timeout", 1)
			return cmp.Or(wait.For(s.ctx, ackTimeout*5/4), errNack)
		case fate < 10:
			s.count("orders nacked", 1)
			return errNack
		default:
			if err := wait.For(ctx, time.Duration(fate)*time.Millisecond); err != nil {
				return err
			}
		}
		if s.orders.handled(group, item.Key, o) {
			s.count("orders handled", 1)
		} else {
			s.count("orders handled again", 1)
		}
		return nil
	})
	switch {
	case errors.Is(err, errDied):
		s.count("instances that died", 1)
	case errors.Is(err, context.Cause(life)):
		s.count("instances that left", 1)
	default:
		s.fail(m.blame(fmt.Errorf("an instance of %s: %w", group, err)))
	}
}

// awaitAllHandled needs the publishers to be at rest.
func (s *soak) awaitAllHandled() {
	s.t.Helper()
	s.must(s.retry(func(context.Context) error { return s.orders.checkAllHandled() }))
	for _, group := range groupNames {
		s.await(s.members, func(ctx context.Context, m *member) error { return m.checkSettled(ctx, group) })
	}
}

func (m *member) checkSettled(ctx context.Context, name string) error {
	group, err := m.Group(ctx, name)
	return cmp.Or(err, judgeSettled(group))
}

func judgeSettled(group api.Group) error {
	if group.Lag != 0 || time.Duration(group.AckTimeout) != ackTimeout {
		return fmt.Errorf("a group lags, or has lost its settings: %+v", group)
	}
	return nil
}

func TestAGroupIsSettledOnlyWithItsSettingsAndNoLag(t *testing.T) {
	wantVerdict(t, "sound", judgeSettled(api.Group{AckTimeout: api.Duration(ackTimeout)}), "")
	wantVerdict(t, "lag", judgeSettled(api.Group{AckTimeout: api.Duration(ackTimeout), Lag: 1}), "lags")
	wantVerdict(t, "default settings", judgeSettled(api.Group{AckTimeout: api.Duration(api.DefaultAckTimeout)}), "lost its settings")
}

func TestOrderBookNoticesEachBreach(t *testing.T) {
	item := func(e event) api.Item {
		payload, _ := json.Marshal(e)
		return api.Item{Type: api.Event, Content: api.NewContent("k", payload)}
	}
	first, second := item(event{Number: 1}), item(event{Number: 2})
	reply := item(event{From: 1, Number: 1, Seen: progress{1}})
	for _, c := range []struct {
		name, want string
		handled    []api.Item
	}{
		{"sound", "", []api.Item{first, second, reply}},
		{"concurrent ones swapped, and a repeat", "", []api.Item{first, reply, second, first}},
		{"swap", "out of turn", []api.Item{second, first, reply}},
		{"early reply", "out of turn", []api.Item{reply, first, second}},
		{"skip", "skipped", []api.Item{first, reply}},
		{"gap", "has lost events", []api.Item{first, {Type: api.Gap}}},
	} {
		var b orderBook
		for _, o := range []order{{0, 1}, {0, 2}, {1, 1}} {
			b.add("k", o)
		}
		var breach error
		for _, group := range groupNames {
			for _, item := range c.handled {
				o, err := b.start(group, item)
				b.handled(group, item.Key, o)
				breach = cmp.Or(breach, err)
			}
		}
		wantVerdict(t, c.name, cmp.Or(breach, b.checkAllHandled()), c.want)
	}
}
