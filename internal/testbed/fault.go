//go:build linux

package testbed

import (
	"fmt"
	"strings"
	"time"
)

// faultChain sees each packet as it enters the bridge, so its sender gets no error.
const faultChain = "netdev testbed faults"

// Fault is a way in which the network is broken, as nftables rules.
type Fault []string

// Protocol is a transport that a fault can single out.
type Protocol string

// The protocols.
const (
	UDP Protocol = "udp"
	TCP Protocol = "tcp"
)

// Cut drops everything to and from a host.
func Cut(h *Host) Fault {
	return Fault{fmt.Sprintf("ip saddr %s drop", h.Addr), fmt.Sprintf("ip daddr %s drop", h.Addr)}
}

// Partition drops everything between two groups of hosts.
func Partition(a, b []*Host) Fault {
	return Fault{between(a, b) + " drop", between(b, a) + " drop"}
}

// Loss drops 1 to 100 percent of all packets, at random.
func Loss(percent int) Fault {
	return Fault{fmt.Sprintf("numgen random mod 100 <= %d drop", percent-1)}
}

// Block drops one protocol in one direction.
func Block(protocol Protocol, from, to []*Host) Fault {
	return Fault{fmt.Sprintf("%s ip protocol %s drop", between(from, to), protocol)}
}

// Reset answers TCP in one direction with a reset, as a firewall does.
func Reset(from, to []*Host) Fault {
	return Fault{between(from, to) + " ip protocol tcp reject with tcp reset"}
}

// DropLarge drops datagrams that carry more than this many bytes.
func DropLarge(payload int) Fault {
	const udpHeader = 8
	return Fault{fmt.Sprintf("udp length > %d drop", payload+udpHeader)}
}

func between(from, to []*Host) string {
	return fmt.Sprintf("ip saddr { %s } ip daddr { %s }", addresses(from), addresses(to))
}

func addresses(hosts []*Host) string {
	var list []string
	for _, h := range hosts {
		list = append(list, h.Addr.String())
	}
	return strings.Join(list, ", ")
}

// Apply replaces the faults in force, all at once: with none, it heals the
// network. It returns the instant at which it began; the kernel follows within
// a few milliseconds, which is as long as nft takes to start.
func (n *Network) Apply(faults ...Fault) (time.Time, error) {
	lines := []string{"flush chain " + faultChain}
	for _, fault := range faults {
		for _, rule := range fault {
			lines = append(lines, "add rule "+faultChain+" "+rule)
		}
	}
	at := time.Now()
	return at, n.bridge.nft(lines...)
}

// RewriteSourcePorts puts the host behind a NAT that gives whatever it starts a
// source port above 40000. Its listening ports can still be reached.
func (h *Host) RewriteSourcePorts() error {
	return h.ns.nft("add table ip nat",
		"add chain ip nat out { type nat hook postrouting priority srcnat; }",
		"add rule ip nat out oifname eth0 ip protocol { udp, tcp } masquerade to :40001-50000")
}
