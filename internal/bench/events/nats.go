//go:build linux

package events

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/swimd/swimd/internal/bench/load"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
)

// sustainNATS loads one stream with three replicas in files, at the server's defaults.
func (b *bench) sustainNATS(ctx context.Context) (float64, error) {
	b.Log.Print("sustained load on NATS")
	network, err := testbed.New(replicas)
	if err != nil {
		return race.None, err
	}
	defer network.Close()
	ctx, cancel := context.WithTimeout(ctx, b.load+time.Minute)
	defer cancel()
	if _, err := load.StartNATS(network.Hosts, filepath.Join(b.Dir, "nats")); err != nil {
		return race.None, err
	}
	publisher, err := load.CreateStream(ctx, network.Hosts[0])
	if err != nil {
		return race.None, err
	}
	p := pipeline{publish: publisher.Publish}
	for _, host := range network.Hosts {
		consumer := fmt.Sprintf(`{"stream_name":"load","config":{"deliver_subject":"to.%s","ack_policy":"none","mem_storage":true,"num_replicas":1}}`, host.Addr)
		subscriber, err := load.AskNATS(ctx, host, "CONSUMER.CREATE.load", consumer)
		if err == nil {
			err = subscriber.Subscribe(fmt.Sprint("to.", host.Addr))
		}
		if err != nil {
			return race.None, err
		}
		p.subscribers = append(p.subscribers, func() (int64, error) {
			body, err := subscriber.Next()
			if err != nil || len(body) != load.PayloadSize {
				return 0, cmp.Or(err, fmt.Errorf("NATS delivered %q", body))
			}
			return load.NumberOf(body), nil
		})
	}
	return p.rate(b.load, cancel)
}
