package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/swimd/swimd/dnsapi"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/internal/registry"
)

const (
	minDatagram  = 512
	maxDatagram  = 65000
	maxWitnesses = 16
	minRetention = api.Duration(time.Second)
	maxRetention = api.Duration(10 * 365 * 24 * time.Hour)
	minLogSize   = Size(64 << 10)
	maxCluster   = 253
	maxDNSTTL    = 24 * time.Hour
)

// checkEach returns the first key whose value is wrong. It runs after each
// source is applied, so the source at fault is known.
func (c *Config) checkEach() (key string, err error) {
	for _, check := range []struct {
		key string
		err error
	}{
		{"name", ifSet(c.Name, checkName)},
		{"bind", unless(!c.Bind.Off, "gossip cannot be off")},
		{"advertise", ifSet(c.Advertise, gossip.CheckAdvertise)},
		{"join", each(c.Join, gossip.CheckSeed)},
		{"cluster", unless(c.Cluster != "" && len(c.Cluster) <= maxCluster, "a cluster's name has 1 to %d bytes, not %d", maxCluster, len(c.Cluster))},
		{"key_file", checkPath(c.KeyFile)},
		{"data_dir", checkPath(c.DataDir)},
		{"socket", checkPath(c.Socket)},
		{"tags", catalog.CheckTags(c.Tags)},
		{"http_hosts", each(c.HTTPHosts, checkHost)},
		{"http_origins", each(c.HTTPOrigins, checkOrigin)},
		{"domain", checkDomain(c.Domain)},
		{"dns_ttl", checkTTL(c.DNSTTL)},
		{"dns_negative_ttl", checkTTL(c.DNSNegativeTTL)},
		{"event_retention", unless(c.EventRetention >= minRetention && c.EventRetention <= maxRetention, `%v is out of range: use 1s to 87600h, with its unit, such as "24h"`, c.EventRetention)},
		{"event_retention_size", unless(c.EventRetentionSize >= minLogSize, "%v is below the limit of %v", c.EventRetentionSize, minLogSize)},
		{"profile", unless(profiles[strings.ToLower(c.Profile)] != nil, "%q is not a profile: use lan or wan", c.Profile)},
		{"max_datagram", between(c.MaxDatagram, minDatagram, maxDatagram)},
		{"timing.witnesses", between(cmp.Or(c.Timers.Witnesses, 1), 1, maxWitnesses)},
	} {
		if check.err != nil {
			return check.key, check.err
		}
	}
	for field, value := range reflect.ValueOf(c.Timers).Fields() {
		// TOML's bare numbers arrive as nanoseconds.
		if d, ok := value.Interface().(api.Duration); ok && d != 0 && d < api.Duration(time.Millisecond) {
			return "timing." + keyOf(field), fmt.Errorf(`%v is below the limit of 1ms: write it with its unit, such as "10s"`, d)
		}
	}
	return "", nil
}

// checkTogether checks what only makes sense once every source is applied.
func (c *Config) checkTogether() error {
	t := c.Timing()
	switch {
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("tls_cert and tls_key go together: set both or neither")
	case t.MinTimeout > t.ProbePeriod:
		return fmt.Errorf("timing.min_timeout (%v) is longer than timing.probe_period (%v): lower it", t.MinTimeout, t.ProbePeriod)
	case t.CrashTimeout > t.SilenceTimeout || t.SilenceTimeout > t.StallTimeout:
		return fmt.Errorf("timing.crash_timeout (%v), silence_timeout (%v) and stall_timeout (%v) must not fall in that order: the weaker the evidence, the longer the wait",
			t.CrashTimeout, t.SilenceTimeout, t.StallTimeout)
	}
	return nil
}

// checkServices returns the index of the first service that is wrong.
func checkServices(services []Service) (int, error) {
	seen := make(map[string]bool, len(services))
	for i, s := range services {
		if s.id() == "" {
			return i, errors.New(`a service needs a name, such as name = "web"`)
		}
		id, err := registry.CheckDeclared(s.id(), s.Registration)
		if err == nil && seen[id] {
			err = errors.New(`it is declared twice: give each instance an id of its own, such as id = "web-2"`)
		}
		if err == nil && catalog.CheckInstanceCount(i+1) != nil {
			err = catalog.CheckInstanceCount(len(services))
		}
		if err != nil {
			return i, fmt.Errorf("service %q: %w", s.id(), err)
		}
		seen[id] = true
	}
	return 0, nil
}

func checkName(name string) error {
	_, err := catalog.MemberName(name)
	return err
}

// checkPath is for files that the agent makes, which would else land unnoticed in a folder called "~".
func checkPath(path Path) error {
	return unless(path != "~" && !strings.HasPrefix(string(path), "~/"), `only a shell expands the "~" in %q: write the path in full`, path)
}

func checkDomain(domain string) error {
	_, err := dnsapi.Domain(domain)
	return err
}

func checkHost(host string) error {
	return unless(host != "" && !strings.ContainsAny(host, ":/* "), `%q is not a host name: write one such as "swimd.example.net", with no scheme, port or wildcard`, host)
}

func checkOrigin(origin string) error {
	u, err := url.Parse(origin)
	return unless(err == nil && u.Host != "" && strings.EqualFold(origin, u.Scheme+"://"+u.Host) && !strings.Contains(origin, "*"),
		`%q is not an origin: write one such as "https://ops.example.net", with no path, final slash or wildcard`, origin)
}

func checkTTL(ttl api.Duration) error {
	d := time.Duration(ttl)
	return unless(d >= 0 && d <= maxDNSTTL && d%time.Second == 0, `%v is not whole seconds up to %v: write it with its unit, such as "5s"`, d, maxDNSTTL)
}

func between(n, low, high int) error {
	return unless(low <= n && n <= high, "%d is out of range: use %d to %d", n, low, high)
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func ifSet(value string, check func(string) error) error {
	if value == "" {
		return nil
	}
	return check(value)
}

func each(values []string, check func(string) error) error {
	for _, value := range values {
		if err := check(value); err != nil {
			return err
		}
	}
	return nil
}
