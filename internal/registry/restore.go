package registry

import (
	"errors"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/health"
	"github.com/swimd/swimd/internal/store"
)

// The registry's share of the state file.
const (
	registrations store.Table[api.Registration]    = "registrations" // by id
	tagOverrides  store.Table[map[string]override] = "tags"
	drains        store.Table[string]              = "drain"
	handovers     store.Table[handover]            = "handover"

	selfKey = "self" // the one key of the other tables
)

// handoverLife bounds how old a verdict the next run takes over.
const handoverLife = time.Minute

// handover is what one run knows and would otherwise take with it. It is
// written once, at a restart, so a check's result never costs a disk write.
type handover struct {
	BootID    string                `cbor:"1,keyasint"`
	At        time.Time             `cbor:"2,keyasint"`
	Instances map[string]handedOver `cbor:"3,keyasint"`
}

type handedOver struct {
	Registration api.Registration `cbor:"1,keyasint"`
	Source       api.Source       `cbor:"2,keyasint"`
	Status       health.Status    `cbor:"3,keyasint"`
}

// HandOver saves health and held instances for a run that starts soon. Call it after Close.
func (r *Registry) HandOver() error {
	h := handover{BootID: r.bootID, At: time.Now(), Instances: map[string]handedOver{}}
	r.mu.Lock()
	for id, in := range r.instances {
		h.Instances[id] = handedOver{in.registration(), in.source, in.status()}
	}
	r.mu.Unlock()
	return r.store.Write(handovers.Put(selfKey, h))
}

func (r *Registry) restore(declared Declared) error {
	saved, err1 := registrations.Load(r.store)
	overrides, err2 := tagOverrides.Load(r.store)
	drain, err3 := drains.Load(r.store)
	handed, err4 := handovers.Load(r.store)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	r.tags.overrides = overrides[selfKey]
	if reason, ok := drain[selfKey]; ok {
		r.drain = &api.Drain{Reason: reason}
	}
	for id, reg := range saved {
		r.restoreInstance(id, reg, api.SourceAPI)
	}
	previous := r.usable(handed[selfKey])
	for id, old := range previous {
		if old.Source == api.SourceHeld {
			r.restoreInstance(id, old.Registration, api.SourceHeld)
		}
	}

	p, err := r.plan(declared)
	if err != nil {
		return err
	}
	r.tags = p.tags
	for id, def := range p.services {
		r.instances[id] = &instance{definition: def}
	}
	r.inherit(previous)
	r.leftover = p.edits
	if len(handed) > 0 {
		r.leftover = append(r.leftover, handovers.Delete(selfKey))
	}
	return nil
}

// usable returns nothing after a reboot or a long stop, when no old verdict can be trusted.
func (r *Registry) usable(h handover) map[string]handedOver {
	if r.bootID == "" || h.BootID != r.bootID || time.Since(h.At).Abs() > handoverLife {
		return nil
	}
	return h.Instances
}

func (r *Registry) restoreInstance(id string, reg api.Registration, source api.Source) {
	def, err := define(id, reg, source)
	if err != nil {
		r.log.Warn("a saved registration is no longer valid, and is not served", "id", id, "err", err)
		return
	}
	r.instances[id] = &instance{definition: def}
}

func (r *Registry) inherit(previous map[string]handedOver) {
	for id, old := range previous {
		was, err := define(id, old.Registration, old.Source)
		if in := r.instances[id]; err == nil && in != nil && in.sameEndpoint(was) {
			in.inherited = old.Status
		}
	}
}
