package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/swim"
)

const (
	// DefaultPort is that of Serf and of memberlist.
	DefaultPort = 7946

	// nodeSuffix follows the agent's name in a pool. It avoids a clash with the
	// host's own Serf agent, and lets bridges recognise each other.
	nodeSuffix = "-swimd-bridge"
	// leaveTimeout bounds each broadcast of a leave. Serf makes two.
	leaveTimeout = 3 * time.Second
)

// The kinds of pool.
const (
	kindSerf       = "serf"
	kindMemberlist = "memberlist"
)

var profiles = map[string]func() *memberlist.Config{
	"":      memberlist.DefaultLANConfig,
	"lan":   memberlist.DefaultLANConfig,
	"wan":   memberlist.DefaultWANConfig,
	"local": memberlist.DefaultLocalConfig,
}

// Settings are the keys of a [[bridge]] table that are used as they are written.
type Settings struct {
	Name            string   `toml:"name"`
	Kind            string   `toml:"kind"`
	Advertise       string   `toml:"advertise"`
	Join            []string `toml:"join"`
	Label           string   `toml:"label"`
	Profile         string   `toml:"profile"`
	DelegateVersion int      `toml:"delegate_version"`
	Rules           []Rule   `toml:"service"`
}

// Pool says how to join one pool.
type Pool struct {
	Settings
	// Bind has an invalid address for all interfaces, and port 0 for any free port.
	Bind netip.AddrPort
	// Keys is empty for an unencrypted pool. The first one encrypts.
	Keys [][]byte
}

// Check reports the first setting that is wrong, without touching the network.
func (s Settings) Check() error {
	if _, err := catalog.PoolName(s.Name); err != nil {
		return err
	}
	switch {
	case s.Kind != kindSerf && s.Kind != kindMemberlist:
		return fmt.Errorf(`kind is %q: write kind = "serf" or kind = "memberlist"`, s.Kind)
	case profiles[s.Profile] == nil:
		return fmt.Errorf("%q is not a profile: use the pool's, which is lan, wan or local", s.Profile)
	case len(s.Label) > memberlist.LabelMaxSize:
		return fmt.Errorf("the label has %d bytes and the limit is %d: use the pool's", len(s.Label), memberlist.LabelMaxSize)
	case s.DelegateVersion != 0 && s.Kind == kindSerf:
		return errors.New("delegate_version is for memberlist pools, and Serf has its own: remove it")
	case s.DelegateVersion < 0 || s.DelegateVersion > math.MaxUint8:
		return fmt.Errorf("delegate_version %d is out of range: use 0 to %d", s.DelegateVersion, math.MaxUint8)
	}
	if err := gossip.CheckAdvertise(s.Advertise); err != nil {
		return fmt.Errorf("advertise: %w", err)
	}
	for _, seed := range s.Join {
		if err := gossip.CheckSeed(seed); err != nil {
			return fmt.Errorf("join: %w", err)
		}
	}
	for i, rule := range s.Rules {
		if err := rule.check(); err != nil {
			return fmt.Errorf("[[bridge.service]] number %d: %w", i+1, err)
		}
	}
	return nil
}

func (p Pool) locator() gossip.Locator {
	return gossip.Locator{Bind: p.Bind, Advertise: p.Advertise, Seeds: p.Join, SeedPort: DefaultPort}
}

// memberlistConfig returns what both kinds of node are made from.
func (p Pool) memberlistConfig(agent string, logger *slog.Logger) (*memberlist.Config, error) {
	addr, err := p.locator().Advertised()
	if err != nil {
		return nil, err
	}
	conf := profiles[p.Profile]()
	conf.Name, conf.Label = agent+nodeSuffix, p.Label
	conf.BindAddr, conf.BindPort = cmp.Or(p.Bind.Addr(), netip.IPv4Unspecified()).String(), int(p.Bind.Port())
	conf.AdvertiseAddr, conf.AdvertisePort = addr.Addr().String(), int(addr.Port())
	conf.Logger = log.New(libraryLog{logger}, "", 0)
	return conf, nil
}

// libraryLog keeps the libraries' lines at the debug level, since any stray packet makes one.
type libraryLog struct{ *slog.Logger }

func (l libraryLog) Write(line []byte) (int, error) {
	if l.Enabled(context.Background(), slog.LevelDebug) {
		l.Debug(strings.TrimSpace(string(line)))
	}
	return len(line), nil
}

// node is this agent's presence in a pool, of either kind.
type node interface {
	list() *memberlist.Memberlist
	join(addr netip.AddrPort) error
	// leave tells the pool, and returns within a bounded time.
	leave() error
	shutdown()
}

// peer is a member of a pool. Its name and tags may hold any bytes.
type peer struct {
	Name   string
	Addr   netip.AddrPort
	Tags   map[string]string
	Status swim.Status // Removed once the pool has forgotten it
}

func isBridge(name string) bool { return strings.HasSuffix(name, nodeSuffix) }

func addrPort(ip net.IP, port uint16) netip.AddrPort {
	addr, _ := netip.AddrFromSlice(ip) // the roster leaves out an invalid one
	return netip.AddrPortFrom(addr.Unmap(), port)
}
