package agent

import "github.com/swimd/swimd/internal/bridge"

func (a *agent) openBridges() error {
	pools, err := a.cfg.Pools()
	if err != nil {
		return err
	}
	return a.bridges.Open(bridge.Config{
		Agent: a.cfg.Name, Pools: pools, Timing: a.cfg.Timing(), Store: a.store, DataDir: string(a.cfg.DataDir), Log: a.log,
	})
}

func (a *agent) startBridges() { a.bridges.Start(a.Write, a.PublishLocal) }
