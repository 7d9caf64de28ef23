//go:build linux

package wide

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/bridge/bridgetest"
)

// The pool's members never answer. Under the wan profile that takes longer to tell than the scenario lasts.
const bridgeConfig = `[[bridge]]
name = "legacy"
kind = "memberlist"
profile = "wan"
bind = %q

[[bridge.service]]
name_tag = "role"
port = 8080
`

// bridgedPool gives the agent a bridge to a pool as large as its cluster.
func bridgedPool(s *site) ([]operation, error) {
	bind, err1 := s.reservePort()
	silent, err2 := s.reservePort()
	if err := cmp.Or(err1, err2, s.write("swimd.toml", fmt.Appendf(nil, bridgeConfig, bind)), s.restart()); err != nil {
		return nil, err
	}
	incarnation := 0
	// changeRole returns once the agent lists that many members under a new service.
	changeRole := func(members int) error {
		incarnation++
		want := api.Service{Name: fmt.Sprint("pooled-", incarnation), Instances: members, Healthy: members}
		meta := fmt.Sprintf(`{"role": %q, "team": %q}`, want.Name, pick(s.population, teams))
		if err := bridgetest.Push(bind, netip.MustParseAddrPort(silent), members, incarnation, meta); err != nil {
			return err
		}
		return s.await(func() error {
			services, err := s.agent.Services(s.ctx)
			if err == nil && !slices.Contains(services, want) {
				return fmt.Errorf("the agent does not list %+v", want)
			}
			return err
		})
	}
	size := len(s.members) + 1
	return []operation{
		{name: "bridge: a state exchange in which every member of the pool has changed", run: func() error { return changeRole(size) }},
		{name: "bridge: a state exchange in which one has", run: func() error { return changeRole(1) }},
		{name: "bridge: `swimd members`, with the pool's", run: func() error { return s.runCommand(fmt.Sprint("m", size-1, " "), "members") }},
	}, changeRole(size)
}
