package httpapi

import (
	"net/http"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
)

func (s *Server) listServices(w http.ResponseWriter, _ *http.Request, _ query) error {
	synced := s.cfg.Catalog.IsSynced()
	return writeList(w, s.cfg.Catalog.Services(), synced)
}

// getService answers an unknown name with an empty list: a service exists only
// through its instances, and a caller should not need two ways to learn of none.
func (s *Server) getService(w http.ResponseWriter, r *http.Request, q query) error {
	if kept, ok := s.bodies.get(r.RequestURI); ok {
		return kept.send(w)
	}
	filter, err := parseInstanceFilter(q)
	if err != nil {
		return err
	}
	synced := s.cfg.Catalog.IsSynced()
	service := s.cfg.Catalog.Service(r.PathValue("name"))
	instances := filter.apply(service)
	if len(instances) == 0 {
		return writeList(w, instances, synced)
	}
	answer := newBody(instances)
	s.bodies.put(r.RequestURI, service.Version, answer)
	return answer.send(w)
}

type instanceFilter struct {
	tags []string // an instance must have them all
	all  bool     // unhealthy ones too
}

func parseInstanceFilter(q query) (instanceFilter, error) {
	all, err := q.flag("all")
	return instanceFilter{q.list("tag"), all}, err
}

func (f instanceFilter) apply(service *catalog.Service) []*api.Instance {
	if service == nil {
		return nil
	}
	return where(service.All, func(in *api.Instance) bool {
		lacks := func(tag string) bool { return !in.HasTag(tag) }
		return (f.all || in.Healthy) && !slices.ContainsFunc(f.tags, lacks)
	})
}
