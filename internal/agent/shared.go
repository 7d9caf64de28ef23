package agent

import (
	"context"

	"github.com/swimd/swimd/internal/replica"
)

// loadShared reads this member's copy of the state that all members share.
func (a *agent) loadShared() error {
	a.replica = replica.New(a.store, a.cfg.Cluster, a.eventLog, a.log)
	return a.replica.Load()
}

func (a *agent) startShared(ctx context.Context) {
	a.replica.Start(ctx, a.Driver)
}
