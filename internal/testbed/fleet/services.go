//go:build linux

package fleet

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// Instance is a [[service]] table.
type Instance struct {
	ID, Service string
	// Address is empty for the member's.
	Address      string
	Port, Weight int
}

// Serve replaces the agent's instances in one step, by way of its config file.
// It does not wait for that.
func (a *Agent) Serve(instances []Instance) error {
	var config strings.Builder
	for _, in := range instances {
		fmt.Fprintf(&config, "[[service]]\nid = %q\nname = %q\naddress = %q\nport = %d\nweight = %d\n",
			in.ID, in.Service, in.Address, in.Port, in.Weight)
	}
	if err := os.WriteFile(a.ConfigFile(), []byte(config.String()), 0o600); err != nil {
		return err
	}
	return a.Process.Signal(syscall.SIGHUP)
}

// AwaitInstances waits until every agent knows exactly n healthy instances.
func (f *Fleet) AwaitInstances(ctx context.Context, n int) error {
	return f.AwaitAll(ctx, func(a *Agent) error {
		services, err := a.Services(ctx)
		healthy := 0
		for _, s := range services {
			healthy += s.Healthy
		}
		if err == nil && healthy != n {
			return fmt.Errorf("it knows %d healthy instances, not %d", healthy, n)
		}
		return err
	})
}
