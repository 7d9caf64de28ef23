package httpapi

import (
	"context"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/keys"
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

// Unavailable returns a server that answers every request with 503 and a reason.
func Unavailable(reason string) *http.Server {
	return &http.Server{ReadHeaderTimeout: writeTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, problem(http.StatusServiceUnavailable, "%s", reason))
	})}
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
	change, err := readJSON[api.KeyChange](s, w, r)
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
