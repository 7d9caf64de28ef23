// Package config owns the agent's settings: their names, defaults and checks,
// and reading them from flags, variables and TOML files. It opens no socket and starts nothing.
package config

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/swimd/swimd/internal/wire"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/swim"
)

// The default ports.
const (
	DefaultHTTPPort = 7951
	DefaultDNSPort  = 7953
)

// Config is every setting, declared once. The toml tag is the key. A field
// with a help tag is also a flag and a variable, named after the key or the
// flag tag. A field tagged live takes effect on a reload.
type Config struct {
	Name      string   `toml:"name" help:"this member's name, unique in the cluster" default:"the host name"`
	Bind      Listen   `toml:"bind" help:"the address to gossip on, over UDP and TCP"`
	Advertise string   `toml:"advertise" help:"the address at which others reach this member; also an interface name or a CIDR" default:"the bound address, or the route to the first seed"`
	Join      []string `toml:"join" help:"a seed to join: host, host:port or dnssrv+NAME" live:"true"`
	Cluster   string   `toml:"cluster" help:"the cluster's name; differently named clusters never merge"`
	KeyFile   Path     `toml:"key_file" help:"the file with the cluster's keys, one base64 key a line" default:"keyring in the data folder"`
	DataDir   Path     `toml:"data_dir" help:"the folder for the agent's state" default:"systemd's state folder, else ~/.local/state/swimd"`
	Socket    Path     `toml:"socket" help:"the path of the API's Unix socket" default:"api.sock in systemd's runtime folder, else in the data folder"`

	Tags map[string]string `toml:"tags" flag:"tag" help:"a tag of this member, as KEY=VALUE" live:"true"`

	HTTP        Listen    `toml:"http" help:"the address to serve HTTP on, or off"`
	HTTPAllow   []Network `toml:"http_allow" help:"a network, besides loopback, that may read over HTTP without the token" live:"true"`
	HTTPHosts   []string  `toml:"http_hosts" help:"a name accepted in Host, besides localhost and IP addresses" live:"true"`
	HTTPOrigins []string  `toml:"http_origins" help:"a web origin that may call the API" live:"true"`
	TLSCert     Path      `toml:"tls_cert" help:"serve HTTP over TLS with this PEM certificate chain" live:"true"`
	TLSKey      Path      `toml:"tls_key" help:"the certificate's PEM private key" live:"true"`

	DNS            Listen       `toml:"dns" help:"the address to serve DNS on, over UDP and TCP, or off"`
	Domain         string       `toml:"domain" help:"the DNS domain to answer for"`
	DNSAllow       []Network    `toml:"dns_allow" help:"a network, besides loopback, whose DNS queries are answered" live:"true"`
	DNSTTL         api.Duration `toml:"dns_ttl" help:"how long a DNS answer may be cached" live:"true"`
	DNSNegativeTTL api.Duration `toml:"dns_negative_ttl" help:"how long an empty DNS answer may be cached" live:"true"`

	EventRetention     api.Duration `toml:"event_retention" help:"how long published events are kept"`
	EventRetentionSize Size         `toml:"event_retention_size" help:"how much disk published events may take"`

	Profile     string `toml:"profile" help:"the protocol's timers: lan or wan"`
	MaxDatagram int    `toml:"max_datagram" help:"the largest gossip datagram to send, in bytes"`
	LogLevel    Level  `toml:"log_level" help:"debug, info, warn or error" default:"info" live:"true"`

	Timers   Timers    `toml:"timing"`
	Services []Service `toml:"service" live:"true"`
	Bridges  []Bridge  `toml:"bridge"`
}

// Service is a [[service]] table.
type Service struct {
	// ID tells apart instances of one service on this member. It defaults to the name.
	ID string `toml:"id"`
	api.Registration
}

// Timers overrides single timers of the profile. Zero leaves one as it is.
type Timers struct {
	ProbePeriod    api.Duration `toml:"probe_period"`
	MinTimeout     api.Duration `toml:"min_timeout"`
	Witnesses      int          `toml:"witnesses"`
	CrashTimeout   api.Duration `toml:"crash_timeout"`
	SilenceTimeout api.Duration `toml:"silence_timeout"`
	StallTimeout   api.Duration `toml:"stall_timeout"`
	RestartGrace   api.Duration `toml:"restart_grace"`
	KeepFailed     api.Duration `toml:"keep_failed"`
	KeepLeft       api.Duration `toml:"keep_left"`
}

var profiles = map[string]func() swim.Timing{"lan": swim.LAN, "wan": swim.WAN}

// defaults leaves out what depends on the host: see fillFromHost.
func defaults() *Config {
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	return &Config{
		Bind:        listenOn(netip.Addr{}, gossip.DefaultPort),
		HTTP:        listenOn(loopback, DefaultHTTPPort),
		DNS:         listenOn(loopback, DefaultDNSPort),
		Cluster:     "default",
		Domain:      "swim.internal",
		Profile:     "lan",
		MaxDatagram: wire.DefaultDatagram,

		EventRetention:     api.Duration(disseminate.DefaultRetention().Age),
		EventRetentionSize: Size(disseminate.DefaultRetention().Bytes),
	}
}

// Timing returns the profile's timers with the overrides applied.
func (c *Config) Timing() swim.Timing {
	set, profile := c.Timers, profiles[c.Profile]()
	return swim.Timing{
		ProbePeriod:    cmp.Or(time.Duration(set.ProbePeriod), profile.ProbePeriod),
		MinTimeout:     cmp.Or(time.Duration(set.MinTimeout), profile.MinTimeout),
		Witnesses:      cmp.Or(set.Witnesses, profile.Witnesses),
		CrashTimeout:   cmp.Or(time.Duration(set.CrashTimeout), profile.CrashTimeout),
		SilenceTimeout: cmp.Or(time.Duration(set.SilenceTimeout), profile.SilenceTimeout),
		StallTimeout:   cmp.Or(time.Duration(set.StallTimeout), profile.StallTimeout),
		RestartGrace:   cmp.Or(time.Duration(set.RestartGrace), profile.RestartGrace),
		KeepFailed:     cmp.Or(time.Duration(set.KeepFailed), profile.KeepFailed),
		KeepLeft:       cmp.Or(time.Duration(set.KeepLeft), profile.KeepLeft),
	}
}

// Retention returns the limits on the log of published events.
func (c *Config) Retention() disseminate.Retention {
	return disseminate.Retention{Age: time.Duration(c.EventRetention), Bytes: int64(c.EventRetentionSize)}
}

// Registrations returns the services by id.
func (c *Config) Registrations() map[string]api.Registration {
	byID := make(map[string]api.Registration, len(c.Services))
	for _, s := range c.Services {
		byID[s.id()] = s.Registration
	}
	return byID
}

func (s Service) id() string { return cmp.Or(s.ID, s.Name) }
