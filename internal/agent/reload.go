package agent

import (
	"cmp"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/config"
)

// reloadOutcome is how the last reload went.
type reloadOutcome struct {
	failed bool
	// problem is for status, which any local user can read, so it never quotes a file.
	problem string
}

func (a *agent) lastReload() reloadOutcome {
	if outcome := a.reloaded.Load(); outcome != nil {
		return *outcome
	}
	return reloadOutcome{}
}

// Reload applies the config and the key file as they are now, or none of them.
func (a *agent) Reload() (api.Reloaded, error) {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	var outcome reloadOutcome
	waiting, err := a.applyConfig()
	switch {
	case err != nil:
		a.log.Error("reload failed, and nothing changed", "err", err)
		outcome = reloadOutcome{true, "the last reload failed and changed nothing; `swimd reload` says why"}
	case len(waiting) > 0:
		outcome.problem = "these changed settings need a restart: " + strings.Join(waiting, ", ")
		a.log.Warn("reloaded, but " + outcome.problem)
	default:
		a.log.Info("reloaded")
	}
	a.reloaded.Store(&outcome)
	chans.Signal(a.news.changed)
	return api.Reloaded{NeedRestart: append([]string{}, waiting...)}, err
}

// Validate returns what is wrong with the files that an agent would start from, and changes nothing.
func Validate(sources config.Sources) error {
	cfg, err := config.Load(sources)
	if err != nil {
		return err
	}
	_, certificateErr := loadCertificate(cfg)
	_, poolErr := cfg.Pools()
	return cmp.Or(certificateErr, poolErr, cfg.CheckKeyring(sources.Getenv))
}

// applyConfig returns the keys whose change has to wait for a restart.
func (a *agent) applyConfig() (waiting []string, _ error) {
	next, err := config.Load(a.sources)
	if err != nil {
		return nil, err
	}
	pair, err := loadCertificate(next)
	if err != nil {
		return nil, err
	}
	pools, err := next.Pools()
	if err != nil {
		return nil, err
	}
	// The registry is the last that can refuse: DNS checks only the domain, which stays.
	if err := a.keys.Ring.Reload(func() error { return a.registry.Reload(declared(next)) }); err != nil {
		return nil, err
	}
	a.bridges.SetKeys(pools)
	a.level.Set(next.LogLevel.Level())
	a.SetSeeds(next.Join)
	a.http.SetAccess(a.access(next))
	waiting = a.cfg.NeedRestart(next)
	if (pair == nil) == (a.cfg.TLSCert == "") {
		a.tls.Store(pair)
	} else {
		waiting = append(waiting, "tls_cert")
	}
	return waiting, a.dns.Configure(a.dnsConfig(next))
}
