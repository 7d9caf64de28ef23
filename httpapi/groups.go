package httpapi

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/groups"
)

var statusOfGroupError = map[error]int{
	groups.ErrInvalid:  http.StatusBadRequest,
	groups.ErrNoGroup:  http.StatusNotFound,
	groups.ErrConflict: http.StatusConflict,
	groups.ErrStale:    http.StatusConflict,
	groups.ErrLimit:    http.StatusRequestEntityTooLarge,
}

var changingGroup = logWrite{refused: "the group was not changed", unsettled: "the group may or may not have been changed: read it, or repeat the request"}

func groupProblem(err error) error { return withStatus(err, statusOfGroupError) }

func parseGroup(r *http.Request) (string, error) {
	name := r.PathValue("group")
	if err := api.CheckGroup(name); err != nil {
		return "", problem(http.StatusBadRequest, "%v", err)
	}
	return strings.ToLower(name), nil
}

// readyGroup returns the group's name once this agent can tell which groups there are.
func (s *Server) readyGroup(r *http.Request) (string, error) {
	name, err := parseGroup(r)
	if err == nil && !awaitSync(r, s.cfg.Groups.Ready(), readWait) {
		err = errNotSynced
	}
	return name, err
}

func (s *Server) listGroups(w http.ResponseWriter, r *http.Request, _ query) error {
	if !awaitSync(r, s.cfg.Groups.Ready(), readWait) {
		return errNotSynced
	}
	list := []api.Group{}
	for _, account := range s.cfg.Groups.List() {
		list = append(list, account.Group)
	}
	return writeJSON(w, list)
}

func (s *Server) getGroup(w http.ResponseWriter, r *http.Request, _ query) error {
	name, err := s.readyGroup(r)
	if err != nil {
		return err
	}
	group, err := s.cfg.Groups.Describe(name)
	if err != nil {
		return groupProblem(err)
	}
	return writeJSON(w, group)
}

// editedGroup lets a caller send back the description that it got. Only the settings in it count.
type editedGroup struct {
	api.GroupSettings

	Name      json.RawMessage `json:"name"`
	Lag       json.RawMessage `json:"lag"`
	Consumers json.RawMessage `json:"consumers"`
	InFlight  json.RawMessage `json:"in_flight"`
	Retrying  json.RawMessage `json:"retrying"`
}

func (s *Server) defineGroup(w http.ResponseWriter, r *http.Request, q query) error {
	edited, err := readJSON[editedGroup](s, w, r, maxBody)
	if err == nil {
		err = checkSettings(&edited.GroupSettings)
	}
	if err != nil {
		return err
	}
	name, err := s.readyGroup(r)
	if err == nil {
		err = changingGroup.problem(s.cfg.Groups.Define(name, edited.GroupSettings))
	}
	if err != nil {
		return groupProblem(err)
	}
	return s.getGroup(w, r, q)
}

// checkSettings also puts the topics in lower case.
func checkSettings(settings *api.GroupSettings) error {
	for i, pattern := range settings.Topics {
		settings.Topics[i] = strings.ToLower(pattern)
	}
	switch timeout, attempts := settings.AckTimeout, settings.MaxAttempts; {
	case timeout != nil && (time.Duration(*timeout) < api.MinAckTimeout || time.Duration(*timeout) > api.MaxAckTimeout):
		return problem(http.StatusBadRequest, "ack_timeout must be from %v to %v, not %v", api.MinAckTimeout, api.MaxAckTimeout, timeout)
	case attempts != nil && *attempts < 0:
		return problem(http.StatusBadRequest, "max_attempts must be a number from 1 up, or 0 for no limit, not %d", *attempts)
	}
	return checkGroupTopics(settings.Topics)
}

func checkGroupTopics(patterns []string) error {
	if len(patterns) > api.MaxGroupTopics {
		return problem(http.StatusBadRequest, "that is %d topics, and the limit is %d: a pattern with * stands for any number", len(patterns), api.MaxGroupTopics)
	}
	return checkPatterns(patterns)
}

func (s *Server) deleteGroup(w http.ResponseWriter, r *http.Request, _ query) error {
	name, err := s.readyGroup(r)
	if err == nil {
		err = changingGroup.problem(s.cfg.Groups.Delete(r.Context(), name))
	}
	if err != nil {
		return groupProblem(err)
	}
	return noContent(w)
}
