package httpapi

import (
	"net/http"

	"github.com/swimd/swimd/httpapi/api"
)

func (s *Server) listLocal(w http.ResponseWriter, _ *http.Request, _ query) error {
	return writeList(w, s.cfg.Registry.Instances(), true)
}

func (s *Server) register(w http.ResponseWriter, r *http.Request, q query) error {
	hold, err := q.flag("hold")
	if err != nil {
		return err
	}
	registration, err := readJSON[api.Registration](s, w, r, maxBody)
	if err != nil {
		return err
	}
	if hold {
		return s.hold(w, r, registration)
	}
	instance, err := s.cfg.Registry.Register(r.PathValue("id"), registration)
	if err != nil {
		return err
	}
	return writeJSON(w, instance)
}

// hold keeps an instance registered while its caller stays. The stream's first
// line is the instance. A second line tells the caller not to register again.
func (s *Server) hold(w http.ResponseWriter, r *http.Request, registration api.Registration) error {
	held, err := s.cfg.Registry.Hold(r.PathValue("id"), registration)
	if err != nil {
		return err
	}
	out := openStream(w, api.NDJSON)
	if out.send(encode(held.Instance)) {
		select {
		case <-r.Context().Done():
		case <-held.Ended():
			out.send(encode(problem(http.StatusGone, "the instance %q was deregistered, expired, or was registered by another caller", held.Instance.ID)))
		}
	}
	if s.stopping.Err() == nil { // else it is the agent that goes, not the caller
		held.Release()
	}
	out.end()
	return nil
}

func (s *Server) deregister(w http.ResponseWriter, r *http.Request, _ query) error {
	if err := s.cfg.Registry.Deregister(r.PathValue("id")); err != nil {
		return err
	}
	return noContent(w)
}

func (s *Server) heartbeat(w http.ResponseWriter, r *http.Request, _ query) error {
	beat, err := readJSON[api.Heartbeat](s, w, r, maxBody)
	if err != nil {
		return err
	}
	if err := s.cfg.Registry.Heartbeat(r.PathValue("id"), beat.Note); err != nil {
		return err
	}
	return noContent(w)
}
