package gossip

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"
)

const (
	srvPrefix       = "dnssrv+"
	resolveTimeout  = 5 * time.Second
	parallelLookups = 8
)

// CheckSeed reports a seed that could never resolve, without touching the network.
func CheckSeed(seed string) error {
	var err error
	if name, srv := strings.CutPrefix(seed, srvPrefix); srv {
		err = checkHostName(name)
	} else {
		_, _, err = splitHost(seed, DefaultPort)
	}
	if err != nil {
		return fmt.Errorf("%q is not a seed: %w; write HOST, HOST:PORT, [IPV6]:PORT or %sNAME", seed, err, srvPrefix)
	}
	return nil
}

func checkHostName(name string) error {
	if _, ok := dns.IsDomainName(name); !ok || strings.ContainsAny(name, " \t/\\:,@[]+") {
		return fmt.Errorf("%q is neither an address nor a host name", name)
	}
	return nil
}

// splitHost reads a host name or any spelling of an address, with or without a port.
func splitHost(s string, defaultPort uint16) (host string, port uint16, err error) {
	if addr, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(s, "["), "]")); err == nil {
		return addr.String(), defaultPort, nil
	}
	host, digits, err := net.SplitHostPort(s)
	if err != nil {
		return s, defaultPort, checkHostName(s)
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || number == 0 {
		return "", 0, fmt.Errorf("its port %q is not from 1 to 65535", digits)
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return host, uint16(number), nil
	}
	return host, uint16(number), checkHostName(host)
}

// resolve looks up seeds. It returns the addresses in the seeds' order, and an error for each seed that gave none.
func resolve(ctx context.Context, seeds []string) (addrs []netip.AddrPort, failures []error) {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	found, errs := make([][]netip.AddrPort, len(seeds)), make([]error, len(seeds))
	var lookups errgroup.Group
	lookups.SetLimit(parallelLookups)
	for i, seed := range seeds {
		lookups.Go(func() error {
			found[i], errs[i] = resolveSeed(ctx, seed)
			return nil
		})
	}
	_ = lookups.Wait() // each lookup keeps its own error
	for i, seed := range seeds {
		if addrs = append(addrs, found[i]...); len(found[i]) == 0 {
			failures = append(failures, fmt.Errorf("seed %s does not resolve: %w", seed, errs[i]))
		}
	}
	return addrs, failures
}

func resolveSeed(ctx context.Context, seed string) ([]netip.AddrPort, error) {
	name, srv := strings.CutPrefix(seed, srvPrefix)
	if !srv {
		host, port, err := splitHost(seed, DefaultPort)
		if err != nil {
			return nil, err
		}
		return resolveHost(ctx, host, port)
	}
	_, records, err := net.DefaultResolver.LookupSRV(ctx, "", "", name)
	var targets []string
	for _, record := range records {
		targets = append(targets, net.JoinHostPort(record.Target, strconv.Itoa(int(record.Port))))
	}
	addrs, failures := resolve(ctx, targets)
	if len(failures) > 0 {
		err = failures[0]
	}
	return addrs, err
}

func resolveHost(ctx context.Context, host string, port uint16) ([]netip.AddrPort, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.AddrPort{netip.AddrPortFrom(addr.Unmap(), port)}, nil
	}
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	var addrs []netip.AddrPort
	for _, addr := range found {
		addrs = append(addrs, netip.AddrPortFrom(addr.Unmap(), port))
	}
	return addrs, err
}
