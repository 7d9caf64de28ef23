package agent

import (
	"context"

	"github.com/swimd/swimd/internal/groups"
	"github.com/swimd/swimd/internal/kv"
	"github.com/swimd/swimd/internal/replica"
)

// loadShared reads this member's copy of the state that all members share.
func (a *agent) loadShared() (err error) {
	a.replica = replica.New(a.store, a.cfg.Cluster, a.eventLog, a.log)
	if a.values, err = kv.Open(a.store, a.cfg.Cluster, a.cfg.Name, a.replica); err != nil {
		return err
	}
	a.groups, err = groups.Open(groups.Config{
		Member: a.cfg.Name, Cluster: a.cfg.Cluster, Store: a.store, Log: a.eventLog, Replica: a.replica, Publisher: a, Logger: a.log,
	})
	if err != nil {
		return err
	}
	earlierRun, err := a.store.Gossip(a.identity())
	if err != nil {
		return err
	}
	a.replica.OnCaughtUp(a.groups.Review)
	return a.replica.Load(earlierRun != nil, a.values, a.groups)
}

func (a *agent) startShared(ctx context.Context) {
	syncing, cancel := context.WithCancel(ctx)
	a.stopSyncing = cancel
	a.replica.Start(syncing, a.Driver)
	go a.groups.Run(ctx)
}
