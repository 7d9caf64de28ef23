package agent

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/dnsapi"
	"github.com/swimd/swimd/httpapi"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/feed"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/internal/metrics"
	"github.com/swimd/swimd/internal/registry"
	"github.com/swimd/swimd/internal/store"
)

// open does all that can fail at a start, before the cluster hears of this run.
func (a *agent) open(stops <-chan os.Signal) (err error) {
	if a.cfg, err = config.Load(a.sources); err != nil {
		return err
	}
	a.level.Set(a.cfg.LogLevel.Level())
	pair, err := loadCertificate(a.cfg)
	if err != nil {
		return err
	}
	a.tls.Store(pair)
	if a.store, err = store.Open(string(a.cfg.DataDir)); err != nil {
		return err
	}
	keyring, madeKey, err := a.cfg.Keyring()
	if err != nil {
		return err
	}
	a.listeners.log = a.log
	if err = a.listeners.inherit(a.cfg); err != nil {
		return err
	}
	if err = a.listeners.openSocket(a.cfg); err != nil {
		return err
	}
	if err = a.assemble(); err != nil {
		return err
	}
	if err = a.awaitAddress(stops, func() error { return a.bind(keyring) }); err != nil {
		return err
	}
	a.answerCalls(keyring)
	a.logStart(madeKey)
	return nil
}

// assemble connects the parts: registry → gossip → catalog and feed → DNS and HTTP.
func (a *agent) assemble() (err error) {
	a.catalog = catalog.New()
	changes := feed.New(a.catalog)
	if a.eventLog, err = eventlog.Open(string(a.cfg.DataDir), a.cfg.Cluster); err != nil {
		return err
	}
	if err = a.loadShared(); err != nil {
		return err
	}
	a.registry, err = registry.Open(registry.Config{Declared: declared(a.cfg), Store: a.store, Catalog: a.catalog, BootID: bootID(), Log: a.log})
	if err != nil {
		return err
	}
	if a.dns, err = dnsapi.New(a.catalog, a.dnsConfig(a.cfg)); err != nil {
		return err
	}
	var secure *tls.Config
	if a.cfg.TLSCert != "" {
		secure = &tls.Config{GetCertificate: a.tls.get}
	}
	a.http = httpapi.New(httpapi.Config{
		Events: feed.NewEvents(a.eventLog, a.cfg.Name), Publisher: a, Values: a.values, Groups: a.groups,
		Agent: a, Catalog: a.catalog, Feed: changes.WithValues(a.values), Registry: a.registry, Access: a.access(a.cfg), TLS: secure, Log: a.log,
		Operator: a, Metrics: metrics.Handler(a.readMetrics),
	})
	return nil
}

// bind opens the ports. After an error it can be called again.
func (a *agent) bind(keyring *memberlist.Keyring) error {
	if err := a.listeners.openPorts(a.cfg); err != nil {
		return err
	}
	if err := a.openBridges(); err != nil {
		return err
	}
	return a.listenForGossip(keyring)
}

func (a *agent) identity() store.Identity {
	return store.Identity{Name: a.cfg.Name, Cluster: a.cfg.Cluster}
}

func (a *agent) listenForGossip(keyring *memberlist.Keyring) error {
	identity := a.identity()
	saved, err := a.store.Gossip(identity)
	if err != nil {
		return err
	}
	cfg := gossip.Config{
		Name: a.cfg.Name, Cluster: a.cfg.Cluster, Keyring: keyring,
		Bind: a.cfg.Bind.Addr, Advertise: a.cfg.Advertise, Seeds: a.cfg.Join,
		Timing: a.cfg.Timing(), MaxDatagram: a.cfg.MaxDatagram,
		Entries: append(a.registry.Entries(), a.bridges.Entries()...), OnChange: a.onChange, Log: a.log,
		EventLog: a.eventLog, Retention: a.cfg.Retention(), Replica: a.replica,
		Saved: saved, Save: func(state []byte) error { return a.store.SaveGossip(identity, state) },
	}
	a.Driver, err = gossip.Listen(cfg)
	if errors.Is(err, gossip.ErrDamaged) {
		if err := a.store.SetGossipAside(saved, err); err != nil {
			return err
		}
		cfg.Saved = nil
		a.Driver, err = gossip.Listen(cfg)
	}
	if errors.As(err, new(*net.OpError)) {
		return listenError("gossip", a.cfg.Bind.String(), "--bind", err)
	}
	return err
}

func (a *agent) logStart(madeKey bool) {
	self := a.Status()
	a.log.Info("agent started", "name", self.Name, "cluster", self.Cluster, "gossip", self.Addr,
		"http", self.HTTP, "dns", self.DNS, "socket", self.Socket, "key", self.Keys[0], "version", self.Version)
	if madeKey {
		a.log.Info("made a key for a new cluster; copy the file to each member that should join", "key_file", a.cfg.KeyFile)
	}
	for _, problem := range append(a.store.Problems(), a.eventLog.Problems()...) {
		a.log.Warn(problem)
	}
}

func declared(cfg *config.Config) registry.Declared {
	return registry.Declared{Tags: cfg.Tags, Services: cfg.Registrations()}
}

func (a *agent) dnsConfig(cfg *config.Config) dnsapi.Config {
	return dnsapi.Config{
		Domain: a.cfg.Domain, Member: a.cfg.Name, Log: a.log,
		TTL: time.Duration(cfg.DNSTTL), NegativeTTL: time.Duration(cfg.DNSNegativeTTL), Allow: config.Prefixes(cfg.DNSAllow),
	}
}

func (a *agent) access(cfg *config.Config) httpapi.Access {
	return httpapi.Access{Token: a.store.Token(), Allow: config.Prefixes(cfg.HTTPAllow), Hosts: cfg.HTTPHosts, Origins: cfg.HTTPOrigins}
}

// bootID is empty where the kernel has none, which the registry takes for a reboot.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
