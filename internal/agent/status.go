package agent

import (
	"fmt"
	"os"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/display"
)

// Status describes the agent, with the addresses that it really has.
func (a *agent) Status() api.Self {
	protocol := a.Driver.Status()
	self := api.Self{
		Name: a.cfg.Name, Addr: a.Addr().String(), Cluster: a.cfg.Cluster,
		Version: a.version, PID: os.Getpid(), Started: a.started,
		Socket: a.listeners.socket.Path(), Domain: a.cfg.Domain, Keys: a.keys.Ring.Fingerprints(),
		Lamport: protocol.Lamport, Generation: protocol.Generation, Incarnation: protocol.Incarnation,
		Health: protocol.Health, BytesSent: protocol.BytesSent, BytesReceived: protocol.BytesReceived, Values: a.values.View().Counts,
		Problems: slices.Concat(protocol.Problems, a.news.problems(), a.bridges.Problems(), a.store.Problems(), a.eventLog.Problems(), a.replica.Problems()),
	}
	self.Groups = []api.GroupLag{}
	for _, g := range a.groups.List() {
		self.Groups = append(self.Groups, api.GroupLag{Name: g.Name, Lag: g.Lag, Consumers: g.CountConsumers()})
	}
	if problem := a.lastReload().problem; problem != "" {
		self.Problems = append(self.Problems, problem)
	}
	if a.listeners.http != nil {
		self.HTTP = a.listeners.http.Addr().String()
		if a.cfg.TLSCert != "" {
			self.HTTP = "https://" + self.HTTP
		}
	}
	if a.listeners.dnsUDP != nil {
		self.DNS = a.listeners.dnsUDP.LocalAddr().String()
	}
	return self
}

// summary is systemd's status line. It says only what stays true until the next one.
func (a *agent) summary() string {
	line := fmt.Sprintf("Member %s of cluster %q, at %s: %s", a.cfg.Name, a.cfg.Cluster, a.Addr(), display.MemberCounts(a.http.Self()))
	if !a.catalog.IsSynced() {
		line = fmt.Sprintf("%s has not joined cluster %q yet and keeps trying; `swimd doctor` says why", a.cfg.Name, a.cfg.Cluster)
	}
	if problem := a.lastReload().problem; problem != "" {
		line += "; " + problem
	}
	return line
}
