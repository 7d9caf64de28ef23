package agent

import (
	"context"

	"github.com/swimd/swimd/internal/kv"
	"github.com/swimd/swimd/internal/replica"
)

// loadShared reads this member's copy of the state that all members share.
func (a *agent) loadShared() (err error) {
	a.replica = replica.New(a.store, a.cfg.Cluster, a.eventLog, a.log)
	if a.values, err = kv.Open(a.store, a.cfg.Cluster, a.cfg.Name, a.replica); err != nil {
		return err
	}
	return a.replica.Load(a.values)
}

func (a *agent) startShared(ctx context.Context) {
	a.replica.Start(ctx, a.Driver)
}
