package registry

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// Register adds or replaces an instance, durably.
func (r *Registry) Register(id string, reg api.Registration) (view api.LocalInstance, err error) {
	err = r.register(id, reg, api.SourceAPI, func(in *instance) { view = in.view() })
	return view, err
}

// register calls done, under r.mu, if the instance is accepted.
func (r *Registry) register(id string, reg api.Registration, source api.Source, done func(*instance)) error {
	def, err := define(id, reg, source)
	if err != nil {
		return err
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	old, err := r.admit(def.spec.ID)
	if err != nil {
		return err
	}
	var edits []store.Edit
	if source == api.SourceHeld {
		edits = old.forget()
	} else if !reflect.DeepEqual(old, def) {
		edits = append(edits, registrations.Put(def.spec.ID, def.registration()))
	}
	return r.commit(edits, func() []swim.Entry {
		in := r.put(def)
		done(in)
		return []swim.Entry{in.entry()}
	})
}

// admit returns what the API would replace under this id, or the reason why it may not write there.
func (r *Registry) admit(id string) (old definition, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if in := r.instances[id]; in != nil {
		return in.definition, in.checkOwner()
	}
	return old, classify(catalog.CheckInstanceCount(len(r.instances) + 1))
}

func (d definition) checkOwner() error {
	if d.source == api.SourceConfig {
		return refuse(ErrConflict, "the instance %q comes from a config file; change it there and reload the agent", d.spec.ID)
	}
	return nil
}

// forget returns the edits that take a definition off the disk: none, if it is not there.
func (d definition) forget() []store.Edit {
	if d.source != api.SourceAPI {
		return nil
	}
	return []store.Edit{registrations.Delete(d.spec.ID)}
}

// Deregister removes an instance.
func (r *Registry) Deregister(id string) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	in, err := r.find(id)
	r.mu.Unlock()
	if err != nil {
		return err
	}
	return r.deregister(in)
}

// deregister needs r.writing, under which a definition cannot change.
func (r *Registry) deregister(in *instance) error {
	if err := in.checkOwner(); err != nil {
		return err
	}
	return r.commit(in.forget(), func() []swim.Entry { return []swim.Entry{r.remove(in)} })
}

// Heartbeat renews a ttl check. Note becomes the check's output.
func (r *Registry) Heartbeat(id, note string) error {
	r.mu.Lock()
	in, err := r.find(id)
	if err != nil {
		r.mu.Unlock()
		return err
	}
	check, monitor := in.check, in.monitor
	r.mu.Unlock()
	if check == nil || check.TTL == 0 {
		return refuse(ErrConflict, `the instance %q has no ttl check to renew; register it with a check such as {"ttl": "30s"}`, id)
	}
	monitor.Heartbeat(note)
	return nil
}

// find looks up an id in any case. The caller holds r.mu.
func (r *Registry) find(id string) (*instance, error) {
	if in := r.instances[strings.ToLower(id)]; in != nil {
		return in, nil
	}
	return nil, refuse(ErrNotFound, "this member has no instance %.200q; it may have expired, or be registered on another member", id)
}

// Instances lists this member's instances by id. A check's output is in it, so it is not for anonymous callers.
func (r *Registry) Instances() []api.LocalInstance {
	r.mu.Lock()
	defer r.mu.Unlock()
	views := make([]api.LocalInstance, 0, len(r.instances))
	for _, id := range slices.Sorted(maps.Keys(r.instances)) {
		views = append(views, r.instances[id].view())
	}
	return views
}
