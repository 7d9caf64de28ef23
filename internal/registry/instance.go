package registry

import (
	"errors"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/health"
	"github.com/swimd/swimd/swim"
)

// definition is a valid registration, with its defaults filled in.
type definition struct {
	spec   catalog.Spec
	check  *api.Check
	source api.Source
}

func define(id string, reg api.Registration, source api.Source) (definition, error) {
	spec := catalog.Spec{
		ID: id, Name: reg.Name, Port: reg.Port, Protocol: reg.Protocol, Address: reg.Address,
		Tags: reg.Tags, Meta: reg.Meta, Weight: catalog.DefaultWeight, Priority: reg.Priority,
	}
	if reg.Weight != nil {
		spec.Weight = *reg.Weight
	}
	spec, err := spec.Normalize()
	if err != nil {
		return definition{}, classify(err)
	}
	if reg.Check == nil {
		return definition{spec, nil, source}, nil
	}
	if len(reg.Check.Command) > 0 && source != api.SourceConfig {
		return definition{}, refuse(ErrForbidden, "a command check can come from a config file only; put the service there, or use an http, tcp, ttl or unit check")
	}
	if reg.Check.ExpireAfter != 0 && source == api.SourceConfig {
		return definition{}, errors.New("expire_after is for registrations made through the API; a service of a config file stays while the file has it")
	}
	check, err := health.Normalize(*reg.Check)
	if err != nil {
		return definition{}, refusal{ErrInvalid, err}
	}
	return definition{spec, &check, source}, nil
}

// CheckDeclared returns the one spelling of a config file's id, or the reason why the service is invalid.
func CheckDeclared(id string, reg api.Registration) (string, error) {
	def, err := define(id, reg, api.SourceConfig)
	return def.spec.ID, err
}

func (d definition) registration() api.Registration {
	return api.Registration{
		Name: d.spec.Name, Port: d.spec.Port, Protocol: d.spec.Protocol, Address: d.spec.Address,
		Tags: d.spec.Tags, Meta: d.spec.Meta, Weight: &d.spec.Weight, Priority: d.spec.Priority, Check: d.check,
	}
}

// sameEndpoint reports whether a verdict on d says anything of other.
func (d definition) sameEndpoint(other definition) bool {
	return d.spec.Address == other.spec.Address && d.spec.Port == other.spec.Port && d.spec.Protocol == other.spec.Protocol
}

// instance is a definition with its health. Its fields are guarded by Registry.mu.
type instance struct {
	definition
	// inherited is the status that the next monitor starts from.
	inherited health.Status
	monitor   *health.Monitor // nil with no check, and before Start
	expiry    *time.Timer     // set while an instance that expires is unhealthy
	hold      *Hold           // set for a held instance
}

func (in *instance) status() health.Status {
	switch {
	case in.check == nil:
		return health.Status{Healthy: true}
	case in.monitor == nil:
		return in.inherited
	}
	return in.monitor.Status()
}

func (in *instance) entry() swim.Entry { return catalog.InstanceEntry(in.spec, in.status().Healthy) }

func (in *instance) view() api.LocalInstance {
	status := in.status()
	return api.LocalInstance{
		ID: in.spec.ID, Registration: in.registration(), Source: in.source,
		Healthy: status.Healthy, Output: status.Output, CheckedAt: status.CheckedAt,
	}
}

// put adds or redefines an instance, which keeps its health unless it has moved. The caller holds r.mu.
func (r *Registry) put(def definition) *instance {
	in := r.instances[def.spec.ID]
	if in == nil {
		in = &instance{definition: def}
		r.instances[def.spec.ID] = in
		r.watch(in)
		return in
	}
	in.endHold()
	moved := !in.sameEndpoint(def)
	if !moved && reflect.DeepEqual(in.check, def.check) {
		in.definition = def
		return in
	}
	in.unwatch()
	if in.inherited = in.status(); moved {
		in.inherited = health.Status{}
	}
	in.definition, in.monitor = def, nil
	r.watch(in)
	return in
}

// remove returns the entry that withdraws the instance. The caller holds r.mu.
func (r *Registry) remove(in *instance) swim.Entry {
	in.unwatch()
	in.endHold()
	delete(r.instances, in.spec.ID)
	return catalog.InstanceRemoval(in.spec.ID)
}

// watch starts an instance's check. The caller holds r.mu.
func (r *Registry) watch(in *instance) {
	if in.check == nil {
		return
	}
	in.monitor = r.checker.Start(*in.check, r.target(in.spec), in.inherited, func() { r.healthChanged(in) })
	r.scheduleExpiry(in)
}

func (in *instance) unwatch() {
	if in.monitor != nil {
		in.monitor.Stop()
	}
	in.cancelExpiry()
}

// target tries loopback before the member's address, which behind NAT does not answer from inside.
func (r *Registry) target(spec catalog.Spec) health.Target {
	if own, err := netip.ParseAddr(spec.Address); err == nil {
		return health.Target{Addrs: []netip.Addr{own}, Port: spec.Port}
	}
	return health.Target{Addrs: []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), r.publisher.Addr().Addr()}, Port: spec.Port}
}

// healthChanged publishes the status as it is now, so calls may come late or out of order.
func (r *Registry) healthChanged(in *instance) {
	r.mu.Lock()
	if r.closed || r.instances[in.spec.ID] != in {
		r.mu.Unlock()
		return
	}
	r.publisher.Write(in.entry())
	r.scheduleExpiry(in)
	view := in.view()
	r.mu.Unlock()

	if view.Healthy {
		r.log.Info("instance is healthy", "id", view.ID)
	} else {
		reason, _, _ := strings.Cut(view.Output, "\n")
		r.log.Warn("instance is unhealthy", "id", view.ID, "reason", reason)
	}
}
