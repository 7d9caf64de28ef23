//go:build linux

package testbed

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
)

const maxHosts = 250

// Network is a bridge and its hosts.
type Network struct {
	Hosts  []*Host
	bridge namespace
}

// Host is one machine on a Network.
type Host struct {
	Addr netip.Addr
	port string // the bridge's end of its cable
	ns   namespace
	// processes are all that were ever started here.
	processes []*Process
}

// New makes a network of this many hosts. The caller must Close it.
func New(hosts int) (*Network, error) {
	if hosts < 1 || hosts > maxHosts {
		return nil, fmt.Errorf("a testbed has 1 to %d hosts, not %d", maxHosts, hosts)
	}
	bridge, err := newNamespace()
	if err != nil {
		return nil, err
	}
	n := &Network{bridge: bridge}
	if err := n.build(hosts); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// build leaves out IPv6 and makes ARP static, so that hosts send nothing of their own accord.
func (n *Network) build(hosts int) error {
	links := []string{"link add br0 type bridge mcast_snooping 0", "link set br0 addrgenmode none", "link set br0 up"}
	var ports []string
	for i := range hosts {
		ns, err := newNamespace()
		if err != nil {
			return err
		}
		h := &Host{Addr: netip.AddrFrom4([4]byte{10, 77, 0, byte(i + 1)}), port: fmt.Sprint("port", i), ns: ns}
		n.Hosts, ports = append(n.Hosts, h), append(ports, h.port)
		links = append(links,
			fmt.Sprintf("link add %s type veth peer name eth0 address %s netns %s", h.port, h.mac(), ns.path()),
			"link set "+h.port+" addrgenmode none",
			"link set "+h.port+" master br0 up")
	}
	if err := n.bridge.ip(links...); err != nil {
		return err
	}
	for _, h := range n.Hosts {
		if err := h.configure(n.Hosts); err != nil {
			return err
		}
	}
	return n.bridge.nft("add table netdev testbed",
		"add chain "+faultChain+" { type filter hook ingress devices = { "+strings.Join(ports, ", ")+" } priority 0; }")
}

func (h *Host) configure(neighbours []*Host) error {
	lines := []string{
		"link set lo up",
		"link set eth0 addrgenmode none",
		fmt.Sprintf("addr add %s/24 dev eth0", h.Addr),
		"link set eth0 up",
	}
	for _, other := range neighbours {
		lines = append(lines, fmt.Sprintf("neigh add %s lladdr %s dev eth0 nud permanent", other.Addr, other.mac()))
	}
	return h.ns.ip(lines...)
}

func (h *Host) mac() string { return fmt.Sprintf("02:00:00:00:00:%02x", h.Addr.As4()[3]) }

// Do runs f on the host: sockets that f itself opens belong to the host for good.
func (h *Host) Do(f func() error) error { return h.ns.do(f) }

// BytesSent returns what each host has sent so far, with Ethernet headers,
// whether or not a fault then dropped it.
func (n *Network) BytesSent() ([]int64, error) {
	var table []byte
	err := n.bridge.do(func() (err error) {
		table, err = os.ReadFile("/proc/thread-self/net/dev")
		return err
	})
	if err != nil {
		return nil, err
	}
	sent := make([]int64, len(n.Hosts))
	for i, h := range n.Hosts {
		_, counters, _ := strings.Cut(string(table), h.port+":")
		if _, err := fmt.Sscan(counters, &sent[i]); err != nil {
			return nil, fmt.Errorf("read the counters of %s: %w", h.port, err)
		}
	}
	return sent, nil
}

// Close kills every process on the network, and removes it.
func (n *Network) Close() {
	for _, h := range n.Hosts {
		for _, p := range h.processes {
			p.Kill()
		}
		h.ns.file.Close()
	}
	n.bridge.file.Close()
}
