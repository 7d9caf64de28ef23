package registry

import (
	"fmt"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// plan is what it takes to adopt a config file.
type plan struct {
	tags     tagSet
	services map[string]definition
	edits    []store.Edit
}

// Reload adopts a config file's tags and services, all of them or none. An
// instance that stays where it is keeps its health.
func (r *Registry) Reload(declared Declared) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	p, err := r.plan(declared)
	if err != nil {
		return err
	}
	return r.commit(p.edits, func() []swim.Entry {
		entries := r.setTags(p.tags)
		for id, in := range r.instances {
			if _, kept := p.services[id]; in.source == api.SourceConfig && !kept {
				entries = append(entries, r.remove(in))
			}
		}
		for _, def := range p.services {
			entries = append(entries, r.put(def).entry())
		}
		return entries
	})
}

// plan lets a declared service take its id from whoever has it.
func (r *Registry) plan(declared Declared) (p plan, err error) {
	p = plan{tags: r.tags.redeclared(declared.Tags), services: map[string]definition{}}
	if p.edits, err = r.tags.editsTo(p.tags); err != nil {
		return p, fmt.Errorf("with the tags that were set through the API: %w", err)
	}
	for id, reg := range declared.Services {
		def, err := define(id, reg, api.SourceConfig)
		if err != nil {
			return p, fmt.Errorf("service %q: %w", id, err)
		}
		p.services[def.spec.ID] = def
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	count := len(p.services)
	for id, in := range r.instances {
		if _, taken := p.services[id]; taken {
			p.edits = append(p.edits, in.forget()...)
		} else if in.source != api.SourceConfig {
			count++
		}
	}
	if err := catalog.CheckInstanceCount(count); err != nil {
		return p, fmt.Errorf("with the instances that were registered through the API: %w", err)
	}
	return p, nil
}
