package demo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
)

const (
	themeKey    = "config:theme"
	ordersGroup = "billing"
	ordersTopic = "orders"
	customers   = 4
	ordersEach  = 2
)

// set writes a shared value on one member, and waits until the first has it.
func (d demo) set(ctx context.Context, value string) error {
	m, err := d.pick("", "running", up)
	if err != nil {
		return err
	}
	value = cmp.Or(value, "dark")
	d.screen.print(fmt.Sprintf("Writing %s on %s.", themeKey, m.name))
	if _, err := m.api.PutValue(ctx, themeKey, []byte(value), client.Condition{}); err != nil {
		return err
	}
	err = await(ctx, "the value to spread", func(ctx context.Context) bool {
		read, _ := d.first().api.GetValue(ctx, themeKey)
		return string(read.Bytes) == value
	})
	if err == nil {
		d.screen.print(fmt.Sprintf("%s reads %q from its own copy.", d.first().name, value))
	}
	return err
}

// orders runs a consumer on each member that is up, for as long as a few events take.
func (d demo) orders(ctx context.Context, _ string) error {
	var consuming sync.WaitGroup
	defer consuming.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	members := slices.DeleteFunc(slices.Clone(d.members), down)
	for _, m := range members {
		consuming.Go(func() { stop(d.consume(ctx, m)) })
	}
	if err := d.awaitGroup(ctx, "the consumers to join", func(g api.Group) bool { return g.CountConsumers() >= len(members) }); err != nil {
		return err
	}
	d.screen.print(fmt.Sprintf("The group %s has a consumer on each running member. A customer's orders go to one of them, in order.", ordersGroup))
	for i := range customers * ordersEach {
		order, customer := strconv.Itoa(i/customers+1), strconv.Itoa(i%customers+1)
		if _, err := d.first().api.Publish(ctx, ordersTopic, []byte(order), client.PublishOptions{Key: customer}); err != nil {
			return err
		}
	}
	return d.awaitGroup(ctx, "the orders to be handled", func(g api.Group) bool { return g.Lag == 0 })
}

func (d demo) consume(ctx context.Context, m *member) error {
	return m.api.Consume(ctx, ordersGroup, client.ConsumeOptions{Topics: []string{ordersTopic}}, func(_ context.Context, item api.Item) error {
		d.screen.print(fmt.Sprintf("  customer %q, order %q: handled on %s", item.Key, item.Bytes(), m.name))
		return nil
	})
}

func (d demo) awaitGroup(ctx context.Context, what string, done func(api.Group) bool) error {
	return await(ctx, what, func(ctx context.Context) bool {
		group, err := d.first().api.Group(ctx, ordersGroup)
		return err == nil && done(group)
	})
}
