//go:build linux

package wide

import (
	"errors"
	"fmt"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/bench/race"
)

// errEnough ends a Follow that has had what it came for.
var errEnough = errors.New("enough")

func clientCall(name string, run func() error) operation {
	return operation{name: "Go client: " + name, run: run, callerCPU: ownCPU}
}

func clientCalls(s *site) ([]operation, error) {
	op, ctx, a := clientCall, s.ctx, s.agent
	return []operation{
		op("`Self`", func() error { return errorOf(a.Self(ctx)) }),
		op("`Members`", func() error { return some(a.Members(ctx, client.MemberFilter{})) }),
		op("`Member`", func() error { return errorOf(a.Member(ctx, s.member().Name)) }),
		op("`Services`", func() error { return some(a.Services(ctx)) }),
		op("`Instances` of any service", func() error { return some(a.Instances(ctx, s.service(), client.InstanceFilter{})) }),
		op("`Instances` of "+everywhere, func() error { return some(a.Instances(ctx, everywhere, client.InstanceFilter{})) }),
		op("`Follow`, to its snapshot", func() error { return s.follow(client.FeedFilter{}, 1) }),
		op("`Register` and `Deregister`", func() error {
			id := fmt.Sprint("job-", s.Uint32())
			return errors.Join(errorOf(a.Register(ctx, id, api.Registration{Name: s.service(), Port: 1 + s.IntN(65535)})), a.Deregister(ctx, id))
		}),
		op("`PatchTags`", func() error {
			return errorOf(a.PatchTags(ctx, map[string]*string{"build": new(fmt.Sprint(s.Uint32()))}))
		}),
		op("`Publish`", func() error {
			return errorOf(a.Publish(ctx, "orders."+pick(s.population, rings), s.text(s.IntN(1000)), client.PublishOptions{}))
		}),
		op("`PublishBatch` of 100", func() error { return s.publish(s.agent, s.batch(100, 1000)) }),
		op("`Follow` the oldest 500 events", func() error {
			return s.follow(client.FeedFilter{Topics: []string{"orders.*"}, Since: api.Oldest}, race.Pick(s.env, 500, 100))
		}),
	}, nil
}

// follow reads this many items.
func (s *site) follow(filter client.FeedFilter, items int) error {
	err := s.agent.Follow(s.ctx, filter, func(api.Line) error {
		if items--; items == 0 {
			return errEnough
		}
		return nil
	}, nil)
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// batch draws events of any size up to about largest.
func (p *population) batch(count, largest int) []api.Content {
	events := make([]api.Content, count)
	for i := range events {
		events[i] = api.NewContent(p.member().Name, p.text(p.IntN(largest)))
	}
	return events
}

func (s *site) publish(through *agent, events []api.Content) error {
	return errorOf(through.PublishBatch(s.ctx, "orders."+pick(s.population, rings), events, client.PublishOptions{Retry: time.Minute}))
}

func errorOf[T any](_ T, err error) error { return err }

func some[T any](list []T, err error) error {
	if err == nil && len(list) == 0 {
		return errors.New("the list is empty")
	}
	return err
}
