package httpapi

import (
	"net/http"
	"net/http/pprof"

	"github.com/swimd/swimd/httpapi/api"
)

func (s *Server) metrics(w http.ResponseWriter, r *http.Request, _ query) error {
	s.cfg.Metrics.ServeHTTP(w, r)
	return nil
}

func (s *Server) profile(w http.ResponseWriter, r *http.Request, _ query) error {
	switch r.PathValue("profile") {
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		pprof.Index(w, r)
	}
	return nil
}

func (s *Server) healthz(w http.ResponseWriter, _ *http.Request, _ query) error {
	return writeJSON(w, api.Healthy{Status: "ok"})
}

func (s *Server) readyz(w http.ResponseWriter, r *http.Request, q query) error {
	if !s.cfg.Catalog.IsSynced() {
		return errNotSynced
	}
	return s.healthz(w, r, q)
}
