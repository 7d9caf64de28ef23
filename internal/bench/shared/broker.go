//go:build linux

package shared

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

const (
	groupName = "workers"
	// window is how many events an instance may hold unacknowledged.
	window = api.DefaultWindow
)

// broker is three servers that have a group, and a publisher on the first.
type broker interface {
	// publish sends events with consecutive numbers. It may return before they are acknowledged, which flush waits for.
	publish(ctx context.Context, first int64, count int) error
	flush() error
	// consume is an instance on one server. An error of handle makes it hang up, and leave the event unacknowledged.
	consume(ctx context.Context, server int, handle func(payload []byte) error) error
	// attached waits until each server has an instance.
	attached(ctx context.Context) error
	// settled fails if the group has anything unacknowledged.
	settled(ctx context.Context) error
	servers() []*testbed.Process
	Close()
}

// starter makes a broker for events over this many keys. Its connections end with ctx.
type starter func(ctx context.Context, keys int) (broker, error)

type swimdBroker struct {
	*fleet.Fleet
	publisher load.RawClient
	keys      int
}

func (b *bench) startSwimd(ctx context.Context, keys int) (broker, error) {
	f, err := b.startFleet(ctx, replicas)
	if err != nil {
		return nil, err
	}
	if _, err = f.Agents[0].SetGroup(ctx, groupName, api.GroupSettings{Topics: []string{load.Topic}}); err == nil {
		err = f.AwaitAll(ctx, func(a *fleet.Agent) error { _, err := a.Group(ctx, groupName); return err })
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return swimdBroker{f, load.NewRawClient(f.Agents[0].Agent), keys}, nil
}

func (s swimdBroker) publish(ctx context.Context, first int64, count int) error {
	return s.publisher.PublishKeyed(ctx, first, count, s.keys, 2) // JetStream, too, acknowledges once two servers have an event
}

func (swimdBroker) flush() error { return nil }

func (s swimdBroker) consume(ctx context.Context, server int, handle func([]byte) error) error {
	return s.Agents[server].Consume(ctx, groupName, client.ConsumeOptions{Window: window}, func(_ context.Context, item api.Item) error {
		if err := handle(item.Bytes()); err != nil {
			return client.Abort(err)
		}
		return nil
	})
}

func (s swimdBroker) attached(ctx context.Context) error {
	return s.AwaitAll(ctx, func(a *fleet.Agent) error {
		group, err := a.Group(ctx, groupName)
		if err == nil && len(group.Consumers) != replicas {
			return fmt.Errorf("the group has the instances %v", group.Consumers)
		}
		return err
	})
}

func (s swimdBroker) settled(ctx context.Context) error {
	group, err := s.Agents[0].Group(ctx, groupName)
	if err == nil && group.Lag > 0 {
		return fmt.Errorf("the group's lag is %d", group.Lag)
	}
	return err
}

func (s swimdBroker) servers() (processes []*testbed.Process) {
	for _, a := range s.Agents {
		processes = append(processes, a.Process)
	}
	return processes
}

// natsBroker has a durable consumer that pushes to a queue group, which spares it a request for each batch.
type natsBroker struct {
	*testbed.Network
	processes        []*testbed.Process
	publisher, admin *load.NATSConn
	subscribed       chan struct{}
}

const (
	natsConsumer = load.Topic + "." + groupName
	natsInfo     = "CONSUMER.INFO." + natsConsumer
)

func (b *bench) startNATS(ctx context.Context, keys int) (_ broker, err error) {
	dir, err := b.newDir()
	if err != nil {
		return nil, err
	}
	n := &natsBroker{subscribed: make(chan struct{}, replicas)}
	if n.Network, err = testbed.New(replicas); err != nil {
		return nil, err
	}
	pending := replicas * window
	if keys == 1 {
		pending = 1 // the only way in which it keeps an order
	}
	if n.processes, err = load.StartNATS(n.Hosts, dir); err == nil {
		n.publisher, err = load.CreateStream(ctx, n.Hosts[0])
	}
	if err == nil {
		n.admin, err = load.AskNATS(ctx, n.Hosts[0], "CONSUMER.DURABLE.CREATE."+natsConsumer, fmt.Sprintf(
			`{"stream_name":%q,"config":{"durable_name":%q,"deliver_subject":%[2]q,"deliver_group":%[2]q,"ack_policy":"explicit","max_ack_pending":%d,"ack_wait":%d}}`,
			load.Topic, groupName, pending, b.ackWait))
	}
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

func (n *natsBroker) publish(_ context.Context, first int64, count int) error {
	return n.publisher.Publish(first, count)
}

func (n *natsBroker) flush() error { return n.publisher.AwaitAcks(0) }

func (n *natsBroker) consume(ctx context.Context, server int, handle func([]byte) error) error {
	conn, err := load.AskNATS(ctx, n.Hosts[server], natsInfo, "")
	if err != nil {
		return err
	}
	defer conn.Close()
	err = conn.Subscribe(groupName + " " + groupName)
	n.subscribed <- struct{}{}
	for err == nil {
		var payload []byte
		if payload, err = conn.Next(); err == nil {
			err = handle(payload)
		}
		if err == nil {
			conn.Ack()
		}
	}
	return err
}

func (n *natsBroker) attached(ctx context.Context) error {
	for range replicas {
		select {
		case <-n.subscribed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (n *natsBroker) settled(context.Context) error {
	var info struct {
		Unsent         int `json:"num_pending"`
		Unacknowledged int `json:"num_ack_pending"`
	}
	answer, err := n.admin.Ask(natsInfo, "")
	if err == nil {
		err = json.Unmarshal(answer, &info)
	}
	if err == nil && info.Unsent+info.Unacknowledged > 0 {
		return fmt.Errorf("the consumer has %+v", info)
	}
	return err
}

func (n *natsBroker) servers() []*testbed.Process { return n.processes }
