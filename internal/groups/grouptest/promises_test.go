package grouptest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/wait"
)

// trial is a group whose only topic has its name.
type trial struct {
	*Journal
	t      *testing.T
	group  string
	source *Source
}

func newTrial(t *testing.T, keys int) *trial {
	group := strings.ToLower(t.Name()[strings.LastIndex(t.Name(), "/")+1:])
	return &trial{NewJournal(t), t, group[:min(len(group), api.MaxGroupName)], &Source{T: t, Keys: keys}}
}

func (r *trial) consume(a *agenttest.Agent, instance string, work client.Handler) (stop func()) {
	return Consume(r.t, client.Unix(a.Socket()), r.group, client.ConsumeOptions{Topics: []string{r.group}, Concurrency: 16}, r.Handler(instance, work))
}

func (r *trial) publish(agents ...*agenttest.Agent) {
	r.t.Helper()
	for _, a := range agents {
		r.source.Round(a.Client, r.group)
	}
}

func (r *trial) set(a *agenttest.Agent, settings api.GroupSettings) {
	r.t.Helper()
	if _, err := a.Client.SetGroup(r.t.Context(), r.group, settings); err != nil {
		r.t.Fatal(err)
	}
}

// settle waits until every agent sees all acknowledged, and this many consumers.
func (r *trial) settle(consumers int, promise Promise, agents ...*agenttest.Agent) {
	r.t.Helper()
	r.Verify(r.source, promise)
	for _, a := range agents {
		Await(r.t, a.Client, r.group, consumers, 0)
	}
	r.Verify(r.source, promise)
}

// flowUntil keeps events flowing, a few rounds ahead of the consumers, until these instances have each acknowledged more.
func (r *trial) flowUntil(publishers []*agenttest.Agent, instances ...string) {
	r.t.Helper()
	for _, instance := range instances {
		before := r.Count(Ack, instance)
		agenttest.Eventually(r.t, func() error {
			if r.Count(Ack, "") >= (r.source.rounds-2*len(publishers))*r.source.Keys {
				r.publish(publishers...)
			}
			if r.Count(Ack, instance) == before {
				return fmt.Errorf("%s gets no events", instance)
			}
			return nil
		})
	}
}

// owners has the instance that last started each key.
func (r *trial) owners() (owners map[string]string, shares map[string]int) {
	owners, shares = map[string]string{}, map[string]int{}
	for _, e := range r.Entries() {
		owners[e.Key] = e.Instance
	}
	for _, instance := range owners {
		shares[instance]++
	}
	return owners, shares
}

func (r *trial) awaitCount(step Step, count int) {
	r.t.Helper()
	agenttest.Eventually(r.t, func() error {
		if got := r.Count(step, ""); got < count {
			return fmt.Errorf("the journal has %d of %d %ss", got, count, step)
		}
		return nil
	})
}

// brief takes long enough for every change to find events in flight.
func brief(ctx context.Context, _ api.Item) error { return wait.For(ctx, 5*time.Millisecond) }

func stuck(ctx context.Context, _ api.Item) error { return wait.For(ctx, time.Hour) }

func TestOnAHealthyCluster(t *testing.T) {
	t.Parallel()
	agents := agenttest.Cluster(t, "a", "b", "c")
	var running sync.WaitGroup // not Parallel, which would run only as many as there are cores
	for name, test := range map[string]func(*testing.T, []*agenttest.Agent){
		"ScalingUpAndDownHandlesEachEventOnce":      scalingHandlesEachEventOnce,
		"SimultaneousFirstConsumersShareOneHistory": simultaneousFirstConsumers,
		"KeysAreSpreadAndOnlyMoveToANewInstance":    keysAreSpread,
		"AStuckKeyBlocksNoOther":                    stuckKeyBlocksNoOther,
		"NacksAndTimeoutsKeepAKeysOrder":            nacksAndTimeoutsKeepOrder,
		"RetriesBackOffAndEndAsADeadLetter":         retriesEndAsADeadLetter,
		"EventsWithoutAKeyAreOrderedByTheirTopic":   topicIsTheDefaultKey,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, agents) }) })
	}
	running.Wait()
}

func scalingHandlesEachEventOnce(t *testing.T, agents []*agenttest.Agent) {
	r, stops := newTrial(t, 40), map[string]func(){}
	for change := range strings.FieldsSeq("+a1 +b1 +a2 +c1 -a1 -b1 +b2 -a2 -c1 +a3 -b2") {
		instance := change[1:]
		if change[0] == '+' {
			stops[instance] = r.consume(agents[instance[0]-'a'], instance, brief)
			r.flowUntil(agents, instance)
		} else {
			r.publish(agents...)
			stops[instance]()
		}
	}
	r.settle(1, Once, agents...)
}

func simultaneousFirstConsumers(t *testing.T, agents []*agenttest.Agent) {
	for i := range 3 {
		r := newTrial(t, 40)
		r.group += fmt.Sprint(i)
		r.publish(agents...)
		for _, a := range agents {
			r.consume(a, a.Name, brief)
		}
		r.settle(len(agents), Once, agents...)
	}
}

func keysAreSpread(t *testing.T, agents []*agenttest.Agent) {
	const keys = 600
	r := newTrial(t, keys)
	// A round may still find a handover under way, so the owners count only once two rounds agree.
	steadyOwners := func(instances int) (owners map[string]string) {
		agenttest.Eventually(t, func() error {
			before := owners
			r.publish(agents[0])
			r.settle(instances, Once, agents...)
			var shares map[string]int
			owners, shares = r.owners()
			for _, share := range shares {
				if fair := keys / instances; share < fair/3 || share > 2*fair {
					return fmt.Errorf("the shares are %v", shares)
				}
			}
			if len(shares) < instances || !maps.Equal(before, owners) {
				return fmt.Errorf("keys keep moving; the shares are %v", shares)
			}
			return nil
		})
		return owners
	}
	r.consume(agents[0], "a", nil)
	r.consume(agents[1], "b", nil)
	owners := steadyOwners(2)
	for i, added := range []string{"c", "a2"} { // on a new member, and beside another
		r.consume(agents[added[0]-'a'], added, nil)
		before, needless := owners, 0
		owners = steadyOwners(3 + i)
		for key, owner := range owners {
			if owner != before[key] && owner != added {
				needless++
			}
		}
		if needless > keys/5 {
			t.Errorf("adding %s moved %d of %d keys between the others", added, needless, keys)
		}
		t.Logf("adding %s moved %d keys between the others", added, needless)
	}
}

func stuckKeyBlocksNoOther(t *testing.T, agents []*agenttest.Agent) {
	const keys, rounds = 300, 6
	r, release := newTrial(t, keys), make(chan struct{})
	free := sync.OnceFunc(func() { close(release) })
	defer free()
	r.set(agents[0], api.GroupSettings{AckTimeout: new(api.Duration(time.Hour))})
	work := func(_ context.Context, item api.Item) error {
		if item.Key == "k0" {
			<-release
		}
		return nil
	}
	r.consume(agents[0], "a", work)
	r.publish(agents...)
	r.awaitCount(Ack, (keys-1)*rounds/2)
	// Nor may it hold up the keys that move to new instances.
	r.consume(agents[1], "b", work)
	r.consume(agents[2], "c", work)
	Await(t, agents[0].Client, r.group, 3, rounds/2)
	r.publish(agents...)
	r.awaitCount(Ack, (keys-1)*rounds)
	Await(t, agents[1].Client, r.group, 3, rounds)
	awaitMetrics(t, agents[1], r.group, fmt.Sprint("lag ", rounds), "consumers 3")
	free()
	r.settle(3, Once, agents...)
}

func nacksAndTimeoutsKeepOrder(t *testing.T, agents []*agenttest.Agent) {
	r := newTrial(t, 12)
	r.set(agents[0], api.GroupSettings{AckTimeout: new(api.Duration(300 * time.Millisecond))})
	for _, a := range agents {
		r.consume(a, a.Name, func(ctx context.Context, item api.Item) error {
			switch {
			case item.Attempt == 1 && Number(item) == 1:
				return errors.New("not yet")
			case item.Attempt == 1 && Number(item) == 2:
				return stuck(ctx, item)
			}
			return nil
		})
	}
	r.publish(agents...)
	r.settle(3, InOrder, agents...)
	if starts := r.Count(Start, ""); starts < 12*5 {
		t.Errorf("there were only %d starts", starts)
	}
}

func retriesEndAsADeadLetter(t *testing.T, agents []*agenttest.Agent) {
	r, a := newTrial(t, 1), agents[0]
	r.set(a, api.GroupSettings{MaxAttempts: new(4)})
	var attempts []time.Time
	stop := r.consume(a, "a", func(_ context.Context, item api.Item) error {
		if Number(item) == 2 {
			return nil
		}
		if attempts = append(attempts, time.Now()); item.Attempt != len(attempts) {
			t.Errorf("attempt %d is called %d", len(attempts), item.Attempt)
		}
		return errors.New("never")
	})
	r.publish(a, agents[1])
	letters := make(chan api.Item, 9)
	Consume(t, agents[2].Client, "undertaker", client.ConsumeOptions{Topics: []string{api.DeadLetters + r.group + ".*"}}, func(_ context.Context, item api.Item) error {
		letters <- item
		return nil
	})
	r.awaitCount(Ack, 1)
	Await(t, a.Client, r.group, 1, 0)
	stop()
	if letter := receive(t, letters); letter.Topic != api.DeadLetters+r.group+"."+r.group || letter.Key != "k0" || Number(letter) != 1 {
		t.Errorf("the dead letter is %+v", letter)
	}
	awaitMetrics(t, a, r.group, "lag 0", "consumers 0", "acknowledged_total 1", "retried_total 3", "dead_lettered_total 1", "gaps_total 0")
	if len(attempts) != 4 {
		t.Fatalf("there were %d attempts", len(attempts))
	}
	for i, least := 1, 100*time.Millisecond; i < len(attempts); i, least = i+1, 2*least {
		if pause := attempts[i].Sub(attempts[i-1]); pause < least {
			t.Errorf("attempt %d came after %v, not %v", i+1, pause, least)
		}
	}
}

func topicIsTheDefaultKey(t *testing.T, agents []*agenttest.Agent) {
	r, a := newTrial(t, 1), agents[0]
	for _, topic := range []string{"one", "one", "two"} {
		publish(t, a, r.group+"."+topic, "")
	}
	started, release := make(chan api.Item, 9), make(chan struct{})
	defer close(release)
	Consume(t, a.Client, r.group, client.ConsumeOptions{Topics: []string{r.group + ".*"}, Concurrency: 9}, func(_ context.Context, item api.Item) error {
		started <- item
		<-release
		return nil
	})
	first, second := receive(t, started), receive(t, started)
	if group, err := a.Client.Group(t.Context(), r.group); err != nil || first.Topic == second.Topic || group.InFlight != 2 {
		t.Errorf("%s and %s started; the group is %+v (%v)", first.Topic, second.Topic, group, err)
	}
}

func TestMembersThatRestartOrLeaveInOrderRepeatNothing(t *testing.T) {
	t.Parallel()
	agents := agenttest.Cluster(t, "a", "b", "c")
	r := newTrial(t, 40)
	for _, a := range agents {
		r.consume(a, a.Name, brief)
	}
	r.flowUntil(agents, "a", "b", "c")
	agents[1].Stop(syscall.SIGTERM)
	agents[1].Start()
	r.flowUntil(agents, "a", "b", "c")
	agents[2].Stop(syscall.SIGINT)
	r.flowUntil(agents[:2], "a", "b")
	r.settle(2, Once, agents[:2]...)
}

func TestTheKeysOfAKilledAgentGoOnInOrder(t *testing.T) {
	t.Parallel()
	agents := agenttest.Cluster(t, "a", "b", "c")
	r := newTrial(t, 40)
	for _, a := range agents {
		r.consume(a, a.Name, brief)
	}
	r.flowUntil(agents[:2], "a", "b", "c")
	agents[2].Kill()
	r.flowUntil(agents[:2], "a", "b")
	r.settle(2, NoSkips, agents[:2]...)

	// Its old progress must not take the group back when it returns.
	before, done := len(r.Entries()), r.source.rounds
	agents[2].Start()
	r.flowUntil(agents, "a", "b", "c")
	r.settle(3, NoSkips, agents...)
	for _, e := range r.Entries()[before:] {
		if e.N <= done {
			t.Fatalf("%v, after all had acknowledged up to %d", e, done)
		}
	}
}

func TestProgressSurvivesASIGKILLOfTheWholeCluster(t *testing.T) {
	t.Parallel()
	agents := agenttest.Cluster(t, "a", "b", "c")
	r := newTrial(t, 40)
	r.set(agents[0], api.GroupSettings{MaxAttempts: new(7)})
	var stops []func()
	for _, a := range agents {
		stops = append(stops, r.consume(a, a.Name, nil))
	}
	r.flowUntil(agents, "a", "b", "c")
	r.Verify(r.source, Once)
	for _, stop := range stops {
		stop()
	}
	r.publish(agents...)
	for _, a := range agents {
		a.Kill()
	}
	for _, a := range agents {
		a.Start()
	}
	for _, a := range agents {
		Await(t, a.Client, r.group, 0, 3*40)
	}
	r.consume(agents[1], "later", nil)
	r.settle(1, Once, agents...)
	if group, err := agents[2].Client.Group(t.Context(), r.group); err != nil || group.MaxAttempts != 7 {
		t.Errorf("the group is %+v (%v)", group, err)
	}
}

func TestOnlyAGroupThatRetentionOvertookGetsAGap(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a", "--event-retention-size", "64KiB").Start()
	// read handles a group's items up to a payload, and stops.
	read := func(group, last string) (types []api.ItemType) {
		items := make(chan api.Item, 99)
		defer Consume(t, a.Client, group, client.ConsumeOptions{Topics: []string{group}}, func(_ context.Context, item api.Item) error {
			items <- item
			return nil
		})()
		for item := (api.Item{}); string(item.Bytes()) != last; types = append(types, item.Type) {
			item = receive(t, items)
		}
		Await(t, a.Client, group, 1, 0)
		for len(items) > 0 {
			types = append(types, (<-items).Type)
		}
		return types
	}
	for _, group := range []string{"overtaken", "unrelated"} {
		publish(t, a, group, "first")
		read(group, "first")
	}
	publish(t, a, "overtaken", "lost")
	for range 40 {
		publish(t, a, "noise", strings.Repeat("x", 8000))
	}
	for group, want := range map[string]string{"overtaken": "[gap event]", "unrelated": "[event]"} {
		publish(t, a, group, "second")
		if got := fmt.Sprint(read(group, "second")); got != want {
			t.Errorf("%s got %s, not %s", group, got, want)
		}
		publish(t, a, group, "third")
		if got := fmt.Sprint(read(group, "third")); got != "[event]" {
			t.Errorf("after that, %s got %s", group, got)
		}
	}
	awaitMetrics(t, a, "overtaken", "gaps_total 1")
}

// awaitMetrics waits for samples such as "lag 0".
func awaitMetrics(t *testing.T, a *agenttest.Agent, group string, samples ...string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		response, err := http.Get("http://" + a.HTTP + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		scrape, err := io.ReadAll(response.Body)
		for _, sample := range samples {
			if name, value, _ := strings.Cut(sample, " "); !strings.Contains(string(scrape), fmt.Sprintf("swimd_group_%s{group=%q} %s\n", name, group, value)) {
				return fmt.Errorf("the metrics lack %s", sample)
			}
		}
		return err
	})
}

func publish(t *testing.T, a *agenttest.Agent, topic, payload string) {
	t.Helper()
	if _, err := a.Client.Publish(t.Context(), topic, []byte(payload), client.PublishOptions{Retry: agenttest.Patience}); err != nil {
		t.Fatal(err)
	}
}

func receive(t *testing.T, items <-chan api.Item) (item api.Item) {
	t.Helper()
	select {
	case item = <-items:
	case <-time.After(agenttest.Patience):
		t.Fatal("no item came")
	}
	return item
}
