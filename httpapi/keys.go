package httpapi

import (
	"context"
	"net/http"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/keys"
)

func (s *Server) listKeys(w http.ResponseWriter, r *http.Request, _ query) error {
	ctx, cancel := context.WithTimeout(r.Context(), surveyTimeout)
	defer cancel()
	list, err := s.cfg.Operator.Keys(ctx)
	if err != nil {
		return problem(http.StatusServiceUnavailable, "%v", err)
	}
	return writeJSON(w, list)
}

// changeKeys streams, since a large cluster takes longer than any one answer may.
func (s *Server) changeKeys(w http.ResponseWriter, r *http.Request, _ query) error {
	change, err := readJSON[api.KeyChange](s, w, r, maxBody)
	if err != nil {
		// The reason would quote the body.
		return problem(http.StatusBadRequest, `the body must be a JSON object with "action", and "key", "fingerprint" or "force" as needed`)
	}
	if err := keys.CheckChange(change); err != nil {
		return problem(http.StatusBadRequest, "%v", err)
	}
	out := openStream(w, api.NDJSON)
	out.send()
	last := api.KeyProgress{Finished: true}
	if err := s.cfg.Operator.ChangeKeys(r.Context(), change, func(p api.KeyProgress) { out.send(encode(p)) }); err != nil {
		last = api.KeyProgress{Error: err.Error()}
	}
	out.send(encode(last))
	return nil
}
