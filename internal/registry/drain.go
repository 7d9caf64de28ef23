package registry

import (
	"slices"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// Drain takes this member's instances out of answers. It returns the services
// that have no healthy instance left because of it.
func (r *Registry) Drain(reason string) (emptied []string, err error) {
	if err := catalog.CheckDrainReason(reason); err != nil {
		return nil, classify(err)
	}
	if err := r.setDrain(drains.Put(selfKey, reason), &api.Drain{Reason: reason}, catalog.DrainEntry(true, reason)); err != nil {
		return nil, err
	}
	for _, in := range r.Instances() {
		if service := r.catalog.Service(in.Name); in.Healthy && service != nil && len(service.Healthy) == 0 {
			emptied = append(emptied, in.Name)
		}
	}
	slices.Sort(emptied)
	if emptied = slices.Compact(emptied); len(emptied) > 0 {
		r.log.Warn("draining left services with no healthy instance", "services", emptied)
	}
	return emptied, nil
}

// Undrain puts this member's instances back in answers.
func (r *Registry) Undrain() error {
	return r.setDrain(drains.Delete(selfKey), nil, catalog.DrainEntry(false, ""))
}

func (r *Registry) setDrain(edit store.Edit, drain *api.Drain, entry swim.Entry) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	return r.commit([]store.Edit{edit}, func() []swim.Entry {
		r.drain = drain
		return []swim.Entry{entry}
	})
}
