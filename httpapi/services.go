package httpapi

import (
	"net/http"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
)

func (s *Server) listServices(w http.ResponseWriter, r *http.Request, _ query) error {
	return sendList(s, w, r, func() ([]api.Service, catalog.Version) {
		version := s.cfg.Catalog.Version()
		return s.cfg.Catalog.Services(), version
	})
}

// getService answers an unknown name with an empty list: a service exists only
// through its instances, and a caller should not need two ways to learn of none.
func (s *Server) getService(w http.ResponseWriter, r *http.Request, q query) error {
	filter, err := parseInstanceFilter(q)
	if err != nil {
		return err
	}
	return sendList(s, w, r, func() ([]*api.Instance, catalog.Version) {
		service := s.cfg.Catalog.Service(r.PathValue("name"))
		if service == nil {
			return nil, catalog.Version{}
		}
		return filter.apply(service), service.Version
	})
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
