package gossip

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Locator finds addresses for another gossip protocol, by the rules of --join and --advertise.
type Locator struct {
	Bind      netip.AddrPort
	Advertise string
	Seeds     []string
	// SeedPort is that of a seed that names none.
	SeedPort uint16
}

// Advertised returns the address to give others. Its port is 0 if Bind's is and Advertise has none.
func (l Locator) Advertised() (netip.AddrPort, error) {
	return advertised(Config{Bind: l.Bind, Advertise: l.Advertise, Seeds: l.seedsWithPorts()}, l.Bind.Port())
}

// Resolve returns the seeds' addresses, and an error for each seed that gave none.
func (l Locator) Resolve(ctx context.Context) ([]netip.AddrPort, []error) {
	return resolve(ctx, l.seedsWithPorts())
}

func (l Locator) seedsWithPorts() []string {
	var seeds []string
	for _, seed := range l.Seeds {
		if host, port, err := splitHost(seed, l.SeedPort); err == nil && !strings.HasPrefix(seed, srvPrefix) {
			seed = net.JoinHostPort(host, strconv.Itoa(int(port)))
		}
		seeds = append(seeds, seed)
	}
	return seeds
}
