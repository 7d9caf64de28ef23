package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/gossip"
)

// joinTimeout leaves time to answer before writeTimeout.
const joinTimeout = 20 * time.Second

func (s *Server) getSelf(w http.ResponseWriter, _ *http.Request, _ query) error {
	return writeJSON(w, s.Self())
}

// Self returns the agent's status, with what the catalog knows of it.
func (s *Server) Self() api.Self {
	self := s.cfg.Agent.Status()
	self.Ready, self.Problems = s.cfg.Catalog.IsSynced(), append([]string{}, self.Problems...)
	self.Members = map[api.Status]int{api.Alive: 0, api.Suspect: 0, api.Failed: 0, api.Left: 0}
	for _, m := range s.cfg.Catalog.Members().All {
		self.Members[m.Status]++
		if m.Name == self.Name {
			self.Tags, self.Draining, self.DrainReason = m.Tags, m.Draining, m.DrainReason
		}
	}
	return self
}

func (s *Server) patchTags(w http.ResponseWriter, r *http.Request, _ query) error {
	patch, err := readJSON[map[string]*string](s, w, r, maxBody)
	if err != nil {
		return err
	}
	tags, err := s.cfg.Registry.PatchTags(patch)
	if err != nil {
		return err
	}
	if tags == nil {
		tags = map[string]string{}
	}
	return writeJSON(w, tags)
}

func (s *Server) drain(w http.ResponseWriter, r *http.Request, _ query) error {
	drain, err := readJSON[api.Drain](s, w, r, maxBody)
	if err != nil {
		return err
	}
	emptied, err := s.cfg.Registry.Drain(drain.Reason)
	if err != nil {
		return err
	}
	return writeJSON(w, api.Drained{Reason: drain.Reason, LastInstanceOf: append([]string{}, emptied...)})
}

func (s *Server) undrain(w http.ResponseWriter, _ *http.Request, _ query) error {
	if err := s.cfg.Registry.Undrain(); err != nil {
		return err
	}
	return noContent(w)
}

func (s *Server) join(w http.ResponseWriter, r *http.Request, q query) error {
	join, err := readJSON[api.Join](s, w, r, maxBody)
	if err != nil {
		return err
	}
	if len(join.Seeds) == 0 {
		return problem(http.StatusBadRequest, `there is nothing to join: send {"seeds": ["HOST:PORT"]}`)
	}
	for _, seed := range join.Seeds {
		if err := gossip.CheckSeed(seed); err != nil {
			return problem(http.StatusBadRequest, "%v", err)
		}
	}
	ctx, cancel := context.WithTimeout(r.Context(), joinTimeout)
	defer cancel()
	if err := s.cfg.Agent.Join(ctx, join.Seeds); err != nil {
		return problem(http.StatusBadGateway, "%v", err)
	}
	return s.getSelf(w, r, q)
}

func (s *Server) leave(w http.ResponseWriter, _ *http.Request, _ query) error {
	s.cfg.Agent.Leave()
	w.WriteHeader(http.StatusAccepted)
	return nil
}
