package httpapi

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/swim"
)

func (s *Server) listMembers(w http.ResponseWriter, r *http.Request, q query) error {
	statuses := q.list("status")
	for _, status := range statuses {
		if !slices.Contains(api.Statuses(), api.Status(status)) {
			return problem(http.StatusBadRequest, "there is no status %q: use alive, suspect, failed or left", status)
		}
	}
	return sendList(s, w, r, func() ([]*api.Member, catalog.Version) {
		members := s.cfg.Catalog.Members()
		return where(members.All, func(m *api.Member) bool {
			return (len(statuses) == 0 || slices.Contains(statuses, string(m.Status))) && hasTags(m, q["tag"])
		}), members.Version
	})
}

// hasTags reports whether a member matches every filter: key=value, or a key alone.
func hasTags(m *api.Member, filters []string) bool {
	for _, filter := range filters {
		key, want, exact := strings.Cut(filter, "=")
		if value, ok := m.Tags[key]; !ok || exact && value != want {
			return false
		}
	}
	return true
}

func (s *Server) getMember(w http.ResponseWriter, r *http.Request, _ query) error {
	name, synced := r.PathValue("name"), s.cfg.Catalog.IsSynced()
	m := s.cfg.Catalog.Member(name)
	if m == nil {
		return noMember(name, synced)
	}
	rtt := s.cfg.Agent.RTT(m.Name)
	return writeJSON(w, api.MemberReport{MemberDetail: m.MemberDetail, RTTMS: float64(rtt.Microseconds()) / 1000})
}

func (s *Server) forgetMember(w http.ResponseWriter, r *http.Request, _ query) error {
	name, synced := strings.ToLower(r.PathValue("name")), s.cfg.Catalog.IsSynced()
	if m := s.cfg.Catalog.Member(name); m != nil && m.Source != "" {
		return problem(http.StatusConflict, "%s is listed by the bridged pool %q, so only that pool can forget it: for Serf, run `serf force-leave` there", name, m.Source)
	}
	switch err := s.cfg.Agent.Forget(name); {
	case errors.Is(err, swim.ErrUnknownMember):
		return noMember(name, synced)
	case errors.Is(err, swim.ErrMemberLive):
		return problem(http.StatusConflict, "%s is still running, and %v: run `swimd leave` on it instead", name, err)
	case err != nil:
		return err
	}
	return noContent(w)
}

func noMember(name string, synced bool) error {
	if !synced {
		return errNotSynced
	}
	return problem(http.StatusNotFound, "there is no member %q: `swimd members` lists them", name)
}
