package httpapi

import (
	"net/http"
	"net/netip"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
)

// targetGroup is an element of the answer that Prometheus's http_sd_configs reads.
type targetGroup struct {
	Targets []netip.AddrPort  `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func (s *Server) prometheusTargets(w http.ResponseWriter, r *http.Request, q query) error {
	filter, err := parseInstanceFilter(q)
	if err != nil {
		return err
	}
	return s.sendEncodedList(w, r, func() encodedList {
		version := s.cfg.Catalog.Version()
		names := slices.Compact(slices.Sorted(slices.Values(q.list("service"))))
		if len(names) == 0 {
			for _, service := range s.cfg.Catalog.Services() {
				names = append(names, service.Name)
			}
		}
		var instances []*api.Instance
		for _, name := range names {
			instances = append(instances, filter.apply(s.cfg.Catalog.Service(name))...)
		}
		return encodedList{body: bodyOf(encodeTargets(instances, s.memberTags)), empty: len(instances) == 0, version: version}
	})
}

func (s *Server) memberTags(name string) map[string]string {
	if m := s.cfg.Catalog.Member(name); m != nil {
		return m.Tags
	}
	return nil
}
