package groups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/chans"
)

// Why a request can fail, besides the errors of publishing.
var (
	ErrInvalid  = errors.New("the request is invalid")
	ErrNoGroup  = errors.New("there is no such group")
	ErrConflict = errors.New("the group is in use")
	ErrStale    = errors.New("a receipt is stale")
	ErrLimit    = errors.New("a limit is reached")
	ErrStopping = errors.New("the agent is stopping")
)

const (
	// goingWait is how long a request waits for consumers that are in its way, in case they are just going.
	goingWait = time.Second
	// surveyWait is how long a description waits for a new group's lag to be exact.
	surveyWait = 2 * time.Second
)

// Ready is closed once a group that this member lacks can be taken not to exist. Callers wait for it.
func (gs *Groups) Ready() <-chan struct{} { return gs.replica.Ready() }

// Subscription is what a consumer asks for.
type Subscription struct {
	// Group and Topics are in lower case, and Topics may be empty. ID names the consumer to Release.
	Group, ID string
	Topics    []string
	Window    int
}

// Attach adds a consumer to a group, which it makes if need be.
func (gs *Groups) Attach(ctx context.Context, s Subscription) (c *Consumer, err error) {
	s.Topics = slices.Compact(slices.Sorted(slices.Values(s.Topics)))
	gs.checkFloor()
	await(ctx, goingWait, func() bool {
		c, err = gs.attach(s)
		return !errors.Is(err, ErrConflict)
	})
	chans.Signal(gs.attached)
	return c, err
}

func (gs *Groups) attach(s Subscription) (*Consumer, error) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g, err := gs.findOrDraft(s.Group)
	if err != nil {
		return nil, err
	}
	differs := len(s.Topics) > 0 && !slices.Equal(s.Topics, g.Topics.Value)
	switch {
	case gs.stopping:
		return nil, ErrStopping
	case len(s.Topics)+len(g.Topics.Value) == 0:
		return nil, fmt.Errorf("%w: the group %s has no topics yet, so name them with topic=", ErrInvalid, s.Group)
	case differs && len(g.consumers()) > 0:
		return nil, fmt.Errorf("%w: its consumers take the topics %.200s; name the same or none, change the group's topics first, or use another group",
			ErrConflict, strings.Join(g.Topics.Value, ","))
	case g.local != nil && len(g.local.consumers) == api.MaxConsumers:
		return nil, fmt.Errorf("%w: the group has %d consumers on this member, and the limit is %[2]d", ErrLimit, api.MaxConsumers)
	}
	gs.keep(g)
	p := g.participate()
	if differs {
		// It holds here at once and is written with our first report, so that a stream never waits for the disk.
		p.next.start = new(g.start())
		g.merge(&record{Definition: definition{Topics: g.Topics.next(s.Topics, rand.Uint64())}}, true)
	}
	defer g.advance()
	return p.attach(s.ID, s.Window), nil
}

// findOrDraft returns a group, or an empty one that is not stored yet.
func (gs *Groups) findOrDraft(name string) (*group, error) {
	g := gs.groups[name]
	if g == nil {
		g = newGroup(gs, name, gs.deleted.epochs[name])
	}
	if count := len(gs.existing()); !g.exists() && count >= api.MaxGroups {
		return nil, fmt.Errorf("%w: there are %d groups, and the limit is %d; delete one that is not used", ErrLimit, count, api.MaxGroups)
	}
	return g, nil
}

func (gs *Groups) existing() []*group {
	return slices.DeleteFunc(slices.Collect(maps.Values(gs.groups)), func(g *group) bool { return !g.exists() })
}

func (gs *Groups) find(name string) (*group, error) {
	if g := gs.groups[name]; g != nil && g.exists() {
		return g, nil
	}
	return nil, fmt.Errorf("%w as %q: its first consumer makes it", ErrNoGroup, name)
}

// Release sends a consumer nothing more, and ends it once it has settled what it has. One that is unknown has ended already.
func (gs *Groups) Release(name, id string) error {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g, err := gs.find(name)
	if err != nil || g.local == nil {
		return err
	}
	if i := slices.IndexFunc(g.local.consumers, func(c *Consumer) bool { return c.id == id }); i >= 0 {
		g.local.consumers[i].leave()
		g.advance()
	}
	return nil
}

// Settle acknowledges deliveries, or puts them back, and waits for the disk. After ErrStale the other receipts have counted.
func (gs *Groups) Settle(name string, texts []string, ack bool) error {
	receipts := make([]receipt, len(texts))
	for i, text := range texts {
		var ok bool
		if receipts[i], ok = parseReceipt(text); !ok {
			return fmt.Errorf(`%w: %.80q is not a receipt: use the "receipt" of each item, not its id`, ErrInvalid, text)
		}
	}
	written, stale, err := gs.settle(name, receipts, ack)
	if err == nil {
		err = <-written
	}
	if err == nil && len(stale) > 0 {
		return fmt.Errorf("%w: %d of %d, such as %s, timed out or came from another agent or run, so those events are delivered again; the others have counted",
			ErrStale, len(stale), len(receipts), stale[0])
	}
	return err
}

func (gs *Groups) settle(name string, receipts []receipt, ack bool) (written <-chan error, stale []receipt, _ error) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g, err := gs.find(name)
	if err != nil {
		return nil, nil, err
	}
	p, now := g.participate(), time.Now()
	defer g.advance()
	for _, r := range receipts {
		if !p.settle(r, ack, now) {
			stale = append(stale, r)
		}
	}
	return p.written(), stale, nil
}

// Define makes a group or changes it. Its topics are in lower case.
func (gs *Groups) Define(name string, settings api.GroupSettings) error {
	gs.defining.Lock()
	defer gs.defining.Unlock()
	gs.checkFloor()
	r, err := gs.definitionFor(name, settings)
	if err != nil || !r.Definition.exists() {
		return err
	}
	return gs.commit(r)
}

// definitionFor leaves out what would not change, so that consumers can repeat their settings at no cost.
func (gs *Groups) definitionFor(name string, settings api.GroupSettings) (*record, error) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g, err := gs.findOrDraft(name)
	if err != nil {
		return nil, err
	}
	if settings.Topics != nil && len(settings.Topics) == 0 && len(g.Topics.Value) > 0 {
		return nil, fmt.Errorf("%w: a group needs a topic: leave topics out to keep those that it has", ErrInvalid)
	}
	r := g.change()
	if topics := slices.Compact(slices.Sorted(slices.Values(settings.Topics))); len(topics) > 0 && !slices.Equal(topics, g.Topics.Value) {
		r.Definition.Topics, r.Acked = g.Topics.next(topics, rand.Uint64()), g.start()
	}
	if timeout := settings.AckTimeout; timeout != nil && time.Duration(*timeout) != g.AckTimeout.Value {
		r.Definition.AckTimeout = g.AckTimeout.next(time.Duration(*timeout), rand.Uint64())
	}
	if limit := settings.MaxAttempts; limit != nil && *limit != g.MaxAttempts.Value {
		r.Definition.MaxAttempts = g.MaxAttempts.next(*limit, rand.Uint64())
	}
	if !g.exists() && !r.Definition.exists() {
		r.Definition.MaxAttempts = g.MaxAttempts.next(0, 0) // with no luck, so that any concurrent setting wins
	}
	return r, nil
}

// Delete removes a group that has no consumers, and its progress.
func (gs *Groups) Delete(ctx context.Context, name string) (err error) {
	var r *record
	await(ctx, goingWait, func() bool {
		r, err = gs.deletionOf(name)
		return !errors.Is(err, ErrConflict)
	})
	if err != nil {
		return err
	}
	return gs.commit(r)
}

func (gs *Groups) deletionOf(name string) (*record, error) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g, err := gs.find(name)
	if err != nil {
		return nil, err
	}
	if members := slices.Sorted(maps.Keys(g.consumers())); len(members) > 0 {
		return nil, fmt.Errorf("%w: stop its consumers first, on %.200s", ErrConflict, strings.Join(members, ", "))
	}
	return &record{Name: name, Epoch: g.epoch + 1}, nil
}

// Describe returns one group.
func (gs *Groups) Describe(name string) (api.Group, error) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g, err := gs.find(name)
	if err != nil {
		return api.Group{}, err
	}
	if survey := g.surveying; survey != nil {
		gs.mu.Unlock()
		select {
		case <-survey:
		case <-time.After(surveyWait):
		}
		gs.mu.Lock()
	}
	return g.describe(gs.origins.known()), nil
}

// Account is a group, and what this run did for it.
type Account struct {
	api.Group
	Counts
}

// List returns every group, by name. A new one's lag may for a moment count other topics' events too.
func (gs *Groups) List() []Account {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	groups := gs.existing()
	if len(groups) == 0 {
		return nil
	}
	list, known := make([]Account, len(groups)), gs.origins.known()
	for i, g := range groups {
		list[i] = Account{g.describe(known), g.counts}
	}
	slices.SortFunc(list, func(a, b Account) int { return strings.Compare(a.Name, b.Name) })
	return list
}
