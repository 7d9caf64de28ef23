//go:build e2e

package soak

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
)

// progress counts events by the index of their publisher.
type progress [residentCount]int

// event is a payload. It says where it belongs, so the check trusts none of the agents' own numbers.
type event struct {
	From, Number int
	// Seen is what had been read when it was published, and so must come before it everywhere.
	Seen    progress
	Padding string
}

// reader checks one stream of events, across all the restarts of its agent.
type reader struct {
	mu     sync.Mutex
	read   progress
	stamps [residentCount]uint64
	last   cause
}

// cause names an event that another may follow.
type cause struct {
	id           string
	from, number int
}

func (r *reader) take(line api.Line) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if line.Type != api.Event {
		return fmt.Errorf("events are lost: %s %s %+v", line.Type, line.Reason, line.Missed)
	}
	var e event
	if err := json.Unmarshal(line.Bytes(), &e); err != nil {
		return fmt.Errorf("%s is garbled: %w", line.ID, err)
	}
	if e.Number != r.read[e.From]+1 {
		return fmt.Errorf("out of sequence: event %d of m%d (%s) came after its event %d", e.Number, e.From, line.ID, r.read[e.From])
	}
	for from, seen := range e.Seen {
		if seen > r.read[from] {
			return fmt.Errorf("before its cause: event %d of m%d (%s) overtook event %d of m%d", e.Number, e.From, line.ID, seen, from)
		}
		if (from == e.From || seen == r.read[from]) && line.Lamport <= r.stamps[from] {
			return fmt.Errorf("stamped too early: %s has %d, and follows an event of m%d with %d", line.ID, line.Lamport, from, r.stamps[from])
		}
	}
	r.read[e.From], r.stamps[e.From], r.last = e.Number, line.Lamport, cause{line.ID, e.From, e.Number}
	return nil
}

func (r *reader) place() (read progress, last cause) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.read, r.last
}

// subscribe follows the events and the state of each resident until the test ends.
func (s *soak) subscribe() {
	follow := func(m *member, filter client.FeedFilter, take func(api.Line) error) {
		s.subscribers.Go(func() {
			s.fail(m.blame(m.Follow(s.ctx, filter, take, func(outage error) {
				if outage != nil {
					s.count("broken streams", 1)
				}
			})))
		})
	}
	for _, m := range s.residents() {
		follow(m, client.FeedFilter{Topics: []string{"*"}, Since: api.Oldest}, m.reader.take)
		follow(m, client.FeedFilter{}, m.mirror.take)
		follow(m, client.FeedFilter{Kinds: []string{"kv"}}, m.valueMirror.take)
	}
}

// fillLogs brings every log close to its retention, so that even a short run is spent on the plateau.
func (s *soak) fillLogs() {
	for _, m := range s.residents() {
		s.must(s.publish(m, "", 1, retentionBytes*7/8/residentCount, progress{}, client.PublishOptions{}))
	}
	s.awaitAllEvents()
}

// publishAny publishes a batch that depends on all that the member's subscriber has read.
func (s *soak) publishAny(m *member, random *rand.Rand) error {
	seen, _ := m.reader.place()
	padding, opts := random.IntN(300), client.PublishOptions{}
	switch random.IntN(20) {
	case 0, 1:
		opts.Acks = 2 + random.IntN(2)
	case 2: // a cause read from another agent
		_, c := pick(random, s.residents()).reader.place()
		opts.After, seen[c.from] = []string{c.id}, max(seen[c.from], c.number)
	case 3: // too large for a datagram
		padding = 2000
	}
	key := ""
	if random.IntN(5) == 0 {
		key = fmt.Sprint("order", random.IntN(orderKeys))
	}
	return s.publish(m, key, 1+random.IntN(3), padding, seen, opts)
}

// publish repeats one request, under one idempotency key, until it is acknowledged. Events with a key are orders.
func (s *soak) publish(m *member, key string, count, padding int, seen progress, opts client.PublishOptions) error {
	topic, batch := "soak", make([]api.Content, count)
	for i := range batch {
		payload, err := json.Marshal(event{m.index, m.published + i + 1, seen, strings.Repeat("x", padding)})
		if err != nil {
			return err
		}
		batch[i] = api.NewContent(key, payload)
		if key != "" {
			topic = ordersTopic
			s.orders.add(key, order{m.index, m.published + i + 1})
		}
	}
	opts.IdempotencyKey = fmt.Sprint(m.published)
	return m.blame(s.retry(func(ctx context.Context) error {
		receipt, err := m.PublishBatch(ctx, topic, batch, opts)
		if err != nil {
			return fmt.Errorf("publish: %w", err)
		}
		m.published += count
		s.count("events acknowledged", count)
		if receipt.Repeat {
			s.count("publishes answered as repeats", 1)
		}
		return nil
	}))
}

// awaitAllEvents needs the publishers to be at rest.
func (s *soak) awaitAllEvents() {
	var published progress
	for i, m := range s.residents() {
		published[i] = m.published
	}
	s.await(s.residents(), func(_ context.Context, m *member) error { return m.reader.checkHas(published) })
}

func (r *reader) checkHas(published progress) error {
	if read, _ := r.place(); read != published {
		return fmt.Errorf("events are lost: by publisher, it has delivered\n%v of\n%v", read, published)
	}
	return nil
}

func TestReaderNoticesEachBreach(t *testing.T) {
	line := func(lamport uint64, e event) api.Line {
		payload, _ := json.Marshal(e)
		return api.Line{Item: api.Item{Type: api.Event, Lamport: lamport, Content: api.NewContent("", payload)}}
	}
	first, second := line(1, event{Number: 1}), line(2, event{Number: 2})
	reply := event{From: 1, Number: 1, Seen: progress{2}}
	for _, c := range []struct {
		name, want string
		stream     []api.Line
	}{
		{"sound", "", []api.Line{first, second, line(3, reply)}},
		{"repeat", "out of sequence", []api.Line{first, first}},
		{"swap", "out of sequence", []api.Line{second, first}},
		{"early reply", "before its cause", []api.Line{first, line(3, reply), second}},
		{"early stamp", "stamped too early", []api.Line{first, second, line(2, reply)}},
		{"gap", "events are lost: gap", []api.Line{first, {Item: api.Item{Type: api.Gap}}}},
		{"lost tail", "events are lost: by publisher", []api.Line{first, second}},
	} {
		var r reader
		wantVerdict(t, c.name, cmp.Or(takeAll(r.take, c.stream), r.checkHas(progress{2, 1})), c.want)
	}
}

func takeAll(take func(api.Line) error, stream []api.Line) error {
	for _, line := range stream {
		if err := take(line); err != nil {
			return err
		}
	}
	return nil
}

// wantVerdict wants an error with this text, or with an empty text none.
func wantVerdict(t *testing.T, name string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%s: the verdict is %v; want %q", name, err, want)
	}
}
