package config

import (
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Path names a file or folder. In a config file, a relative one starts from that file's folder.
type Path string

// Listen is where a listener binds.
type Listen struct {
	// Addr has an invalid IP for all interfaces, and port 0 for any free port.
	Addr netip.AddrPort `toml:"-"`
	// Off means no listener at all.
	Off bool `toml:"-"`

	preset netip.AddrPort // supplies the half that a value leaves out
}

func listenOn(ip netip.Addr, port uint16) Listen {
	addr := netip.AddrPortFrom(ip, port)
	return Listen{Addr: addr, preset: addr}
}

// UnmarshalText reads "off", or an IP address, a port, or both.
func (l *Listen) UnmarshalText(text []byte) error {
	if l.Off = strings.EqualFold(string(text), "off"); l.Off {
		return nil
	}
	if port, err := strconv.ParseUint(string(text), 10, 16); err == nil {
		l.Addr = netip.AddrPortFrom(l.preset.Addr(), uint16(port))
		return nil
	}
	host, port, err := net.SplitHostPort(string(text))
	if err != nil {
		host, port = strings.Trim(string(text), "[]"), strconv.Itoa(int(l.preset.Port()))
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	if len(text) == 0 || err != nil && host != "" || strings.ContainsAny(ip.Zone(), "[]") {
		return fmt.Errorf(`%q is not an address to listen on: write "IP", "PORT", "IP:PORT", or ":PORT" for all interfaces`, text)
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return fmt.Errorf("%q is not a port: use 1 to 65535, or 0 for any free one", port)
	}
	l.Addr = netip.AddrPortFrom(ip.Unmap(), uint16(number))
	return nil
}

// String returns the address as net.Listen takes it.
func (l Listen) String() string {
	if !l.Addr.Addr().IsValid() {
		return fmt.Sprintf(":%d", l.Addr.Port())
	}
	return l.Addr.String()
}

// Level is the least severe log line to write.
type Level slog.Level

// Level implements slog.Leveler.
func (l Level) Level() slog.Level { return slog.Level(l) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Level) UnmarshalText(text []byte) error {
	if (*slog.Level)(l).UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not a level: use debug, info, warn or error", text)
	}
	return nil
}

// Network is a CIDR, or one IP address.
type Network netip.Prefix

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Network) UnmarshalText(text []byte) error {
	prefix, err := netip.ParsePrefix(string(text))
	if err != nil {
		ip, err := netip.ParseAddr(string(text))
		if err != nil {
			return fmt.Errorf(`%q is not a network: write a CIDR such as "10.0.0.0/8", or one IP address`, text)
		}
		prefix = netip.PrefixFrom(ip, ip.BitLen())
	}
	// An IPv4 client is matched by its IPv4 address, whatever the socket's family.
	const mappedBits = 96
	if prefix = prefix.Masked(); prefix.Addr().Is4In6() {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
	}
	*n = Network(prefix)
	return nil
}

// Prefixes converts networks for the packages that enforce them.
func Prefixes(networks []Network) []netip.Prefix {
	prefixes := make([]netip.Prefix, len(networks))
	for i, n := range networks {
		prefixes[i] = netip.Prefix(n)
	}
	return prefixes
}
