package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/doctor"
	"github.com/swimd/swimd/internal/keys"
	"github.com/swimd/swimd/internal/metrics"
)

// answerCalls lets other agents change this one's keys and test their paths to it.
func (a *agent) answerCalls(keyring *memberlist.Keyring) {
	a.keys = &keys.Cluster{
		Self: a.cfg.Name, Driver: a.Driver, Ring: keys.NewRing(string(a.cfg.KeyFile), keyring, a.SetKeys, a.log),
		Members: func() ([]*api.Member, error) {
			if !a.catalog.IsSynced() {
				return nil, errors.New("this agent has not joined its cluster yet: see `swimd doctor`")
			}
			return a.agents(), nil
		},
	}
	a.Serve(append(a.PathServices(), a.keys.Ring.Services()...)...)
}

// agents lists the members that run swimd, which those of a bridged pool do not.
func (a *agent) agents() []*api.Member {
	return slices.DeleteFunc(slices.Clone(a.catalog.Members().All), func(m *api.Member) bool { return m.Source != "" })
}

// Keys counts the holders of each key.
func (a *agent) Keys(ctx context.Context) (api.Keys, error) { return a.keys.List(ctx) }

// ChangeKeys changes the keys of every member.
func (a *agent) ChangeKeys(ctx context.Context, change api.KeyChange, report func(api.KeyProgress)) error {
	return a.keys.Change(ctx, change, report)
}

// Examine runs doctor's tests.
func (a *agent) Examine(ctx context.Context, self api.Self, chosen []*api.Member) []api.Finding {
	return doctor.Patient{
		Self: self, Driver: a.Driver, Members: slices.DeleteFunc(a.agents(), func(m *api.Member) bool { return m.Name == self.Name }),
		DataDir: string(a.cfg.DataDir), KeyFile: string(a.cfg.KeyFile), MaxDatagram: a.cfg.MaxDatagram,
	}.Examine(ctx, chosen)
}

func (a *agent) readMetrics() metrics.Reading {
	return metrics.Reading{
		Self: a.http.Self(), Services: a.catalog.Services(), Changes: a.news.changes(), DNSReplies: a.dns.Replies,
		Events: a.EventCounts(), Groups: a.groups.List(),
		Rejected: a.Rejected(), ReloadOK: !a.lastReload().failed, DiskOK: a.store.Writable(),
	}
}
