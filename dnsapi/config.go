package dnsapi

import (
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/swimd/swimd/internal/catalog"
)

// maxDomain leaves room for the longest tag and service name before the domain.
const maxDomain = 100

// Config holds the settings of a Server.
type Config struct {
	// Domain is the zone that is answered for, such as "swim.internal".
	Domain string
	// Member is this agent's name. It picks the part of an answer that survives a cut.
	Member string
	// TTL is that of records, and NegativeTTL that of their absence, in whole seconds.
	TTL, NegativeTTL time.Duration
	// Allow lists the networks that are answered besides loopback.
	Allow []netip.Prefix
	// Log defaults to slog.Default.
	Log *slog.Logger
}

// Domain returns a domain in lower case and without a dot at either end, or
// the reason why it cannot be served.
func Domain(domain string) (string, error) {
	return catalog.HostName("domain", strings.TrimPrefix(domain, "."), maxDomain)
}

func (c *Config) allows(client netip.Addr) bool {
	if client.IsLoopback() {
		return true
	}
	client = client.Unmap().WithZone("")
	return slices.ContainsFunc(c.Allow, func(network netip.Prefix) bool { return network.Contains(client) })
}
