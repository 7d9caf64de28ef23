package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

const (
	// surveyTimeout leaves time to answer before writeTimeout.
	surveyTimeout = 20 * time.Second
	maxExamined   = 16
)

// Operator is what the routes for running a cluster need of the agent.
type Operator interface {
	// Reload applies the config and key files, all or nothing.
	Reload() (api.Reloaded, error)
	// Examine tests the agent, and its paths to the chosen members or else to a few.
	Examine(ctx context.Context, self api.Self, chosen []*api.Member) []api.Finding
	Keys(ctx context.Context) (api.Keys, error)
	// ChangeKeys calls report from one goroutine at a time.
	ChangeKeys(ctx context.Context, change api.KeyChange, report func(api.KeyProgress)) error
}

func (s *Server) reload(w http.ResponseWriter, _ *http.Request, _ query) error {
	reloaded, err := s.cfg.Operator.Reload()
	if err != nil {
		return problem(http.StatusUnprocessableEntity, "nothing was changed: %v", err)
	}
	return writeJSON(w, reloaded)
}

// doctor takes members' names and no addresses, so a caller cannot aim the agent at other hosts.
func (s *Server) doctor(w http.ResponseWriter, r *http.Request, q query) error {
	names := q.list("member")
	if len(names) > maxExamined {
		return problem(http.StatusRequestEntityTooLarge, "%d members were named, and the limit is %d", len(names), maxExamined)
	}
	var chosen []*api.Member
	for _, name := range names {
		m := s.cfg.Catalog.Member(name)
		if m == nil || m.Source != "" {
			return problem(http.StatusNotFound, "no member that runs swimd is called %q: `swimd members` lists them", name)
		}
		chosen = append(chosen, &api.Member{Name: m.Name, Addr: m.Addr})
	}
	ctx, cancel := context.WithTimeout(r.Context(), surveyTimeout)
	defer cancel()
	return writeJSON(w, s.cfg.Operator.Examine(ctx, s.Self(), chosen))
}
