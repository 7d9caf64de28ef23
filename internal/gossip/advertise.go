package gossip

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

// ErrNoAddress is returned by Listen when the host does not have the address to advertise, as at boot it may not yet.
var ErrNoAddress = errors.New("there is no address to advertise")

var interfaceName = regexp.MustCompile(`^[A-Za-z][^\s/:]{0,14}$`)

// anywhere holds addresses reserved for documentation, which only a default route covers.
var anywhere = []netip.AddrPort{netip.MustParseAddrPort("203.0.113.1:9"), netip.MustParseAddrPort("[2001:db8::1]:9")}

// CheckAdvertise reports a value that could never give an address, without touching the network.
func CheckAdvertise(advertise string) error {
	if _, err := netip.ParsePrefix(advertise); err == nil || advertise == "" {
		return nil
	}
	addr, literal := literalAddress(advertise, DefaultPort)
	switch {
	case literal && (addr.Addr().IsUnspecified() || addr.Addr().IsMulticast()):
		return fmt.Errorf("%s is not an address at which others can reach this host", addr.Addr())
	case !literal && !interfaceName.MatchString(advertise):
		return fmt.Errorf("%q is not an address, an interface name or a CIDR", advertise)
	}
	return nil
}

func literalAddress(s string, defaultPort uint16) (netip.AddrPort, bool) {
	host, port, _ := splitHost(s, defaultPort)
	addr, err := netip.ParseAddr(host)
	return netip.AddrPortFrom(addr.Unmap(), port), err == nil
}

// advertised returns the address to give other members.
func advertised(config Config, port uint16) (netip.AddrPort, error) {
	if addr, literal := literalAddress(config.Advertise, port); literal {
		return addr, nil
	}
	addr, err := config.Bind.Addr().Unmap(), error(nil)
	if config.Advertise != "" {
		addr, err = interfaceAddress(config.Advertise)
	} else if !addr.IsValid() || addr.IsUnspecified() {
		addr, err = routedAddress(config, port)
	}
	return netip.AddrPortFrom(addr, port), err
}

// interfaceAddress returns an address in a CIDR or on a named interface, IPv4 for preference.
func interfaceAddress(selector string) (netip.Addr, error) {
	prefix, _ := netip.ParsePrefix(selector)
	addrs := localAddresses(func(name string, addr netip.Addr) bool { return name == selector || prefix.Contains(addr) })
	if len(addrs) == 0 {
		return netip.Addr{}, fmt.Errorf("%w: no interface that is up matches %q; see `ip address`", ErrNoAddress, selector)
	}
	return addrs[0], nil
}

func localAddresses(match func(name string, addr netip.Addr) bool) []netip.Addr {
	var found []netip.Addr
	interfaces, _ := net.Interfaces()
	for _, iface := range interfaces {
		addrs, _ := iface.Addrs()
		for _, a := range addrs {
			prefix, _ := netip.ParsePrefix(a.String())
			if addr := prefix.Addr(); iface.Flags&net.FlagUp != 0 && addr.IsValid() && !addr.IsLinkLocalUnicast() && match(iface.Name, addr) {
				found = append(found, addr)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return found
}

// routedAddress returns the local address on the route to the first seed, else
// on the default route, else any. A host with no network gets loopback,
// unless it has others to reach: its network is then most likely not up yet.
func routedAddress(config Config, port uint16) (netip.Addr, error) {
	const patience, enoughSeeds = 2 * time.Second, 4
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	targets, unresolved := resolve(ctx, config.Seeds[:min(len(config.Seeds), enoughSeeds)])
	// A seed's own name often resolves to loopback on the seed itself, which says nothing of the network.
	targets = slices.DeleteFunc(targets, func(t netip.AddrPort) bool { return t.Addr().IsLoopback() && t.Port() == port })
	for _, target := range append(targets, anywhere...) {
		// Connecting a UDP socket picks a route and sends nothing.
		if conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(target)); err == nil {
			conn.Close()
			return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(), nil
		}
	}
	if addrs := localAddresses(func(_ string, addr netip.Addr) bool { return !addr.IsLoopback() }); len(addrs) > 0 {
		return addrs[0], nil
	}
	if len(targets)+len(unresolved) > 0 || remembersOtherHosts(config) {
		return netip.Addr{}, fmt.Errorf("%w: only loopback is up, and the cluster is elsewhere; see `ip address`", ErrNoAddress)
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
}

func remembersOtherHosts(config Config) bool {
	memory, _ := load(config.Saved, config.Timing) // Listen has refused a damaged one
	return slices.ContainsFunc(memory.Contacts, func(c swim.Contact) bool { return !c.Addr.Addr().IsLoopback() })
}
