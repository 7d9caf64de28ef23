package agent

import (
	"strings"

	"github.com/swimd/swimd/internal/config"
)

// reload applies the config as it is now, or none of it.
func (a *agent) reload() {
	var problem string
	switch waiting, err := a.applyConfig(); {
	case err != nil:
		a.log.Error("reload failed, and nothing changed", "err", err)
		// Status is open to any local user, and the error may quote the file.
		problem = "the last reload failed and changed nothing; the agent's log says why"
	case len(waiting) > 0:
		problem = "these changed settings need a restart: " + strings.Join(waiting, ", ")
		a.log.Warn("reloaded, but " + problem)
	default:
		a.log.Info("reloaded")
	}
	a.reloadProblem.Store(&problem)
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
	// The registry is the last that can refuse: DNS checks only the domain, which stays.
	if err := a.registry.Reload(declared(next)); err != nil {
		return nil, err
	}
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
