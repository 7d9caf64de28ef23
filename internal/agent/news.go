package agent

import (
	"context"
	"log/slog"

	"github.com/swimd/swimd/swim"
)

// newsBacklog bounds the lines waiting for a slow log. Past it they are dropped: the feed is the record.
const newsBacklog = 256

// memberNews carries members whose status changed from the protocol's goroutine, which may not block, to the log.
type memberNews chan *swim.Member

// onChange runs on the protocol's goroutine.
func (a *agent) onChange(changes []swim.Change) {
	a.catalog.Apply(changes)
	if !a.catalog.IsSynced() {
		return // the first sync is not news, and may hold thousands
	}
	for _, change := range changes {
		wasServing := change.Old != nil && change.Old.State.Status.Serving()
		if wasServing != change.New.State.Status.Serving() {
			select {
			case a.news <- change.New:
			default:
			}
		}
	}
}

func (n memberNews) log(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case m := <-n:
			switch state := m.State; {
			case state.Status.Serving():
				log.Info("member is up", "name", m.Name, "addr", m.Addr)
			case state.Status == swim.Failed && state.Verdict != nil:
				log.Warn("member failed", "name", m.Name, "cause", state.Verdict.Cause, "accuser", state.Verdict.Accuser)
			default:
				log.Info("member is gone", "name", m.Name, "status", state.Status)
			}
		}
	}
}
