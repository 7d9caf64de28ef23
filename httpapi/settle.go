package httpapi

import (
	"net/http"

	"github.com/swimd/swimd/httpapi/api"
)

// maxReceiptsBody has room for the most receipts, however they are laid out.
const maxReceiptsBody = 2 << 20

// The receipts of a write that failed have counted all the same, and go with the group's next one.
var settling = logWrite{
	refused:   "the receipts are not on disk yet, and their keys wait",
	unsettled: "the receipts may or may not be on disk: it is harmless to send them again",
}

func (s *Server) ack(w http.ResponseWriter, r *http.Request, _ query) error {
	return s.settle(w, r, true)
}

func (s *Server) nack(w http.ResponseWriter, r *http.Request, _ query) error {
	return s.settle(w, r, false)
}

func (s *Server) settle(w http.ResponseWriter, r *http.Request, ack bool) error {
	body, err := readJSON[api.Receipts](s, w, r, maxReceiptsBody)
	switch count := len(body.Receipts); {
	case err != nil:
		return err
	case body.Receipts == nil:
		return problem(http.StatusBadRequest, `the body must list the items' receipts, as in {"receipts": ["..."]}`)
	case count > api.MaxReceipts:
		return problem(http.StatusRequestEntityTooLarge, "that is %d receipts, and the limit is %d: send them in several requests", count, api.MaxReceipts)
	}
	name, err := s.readyGroup(r)
	if err == nil {
		err = settling.problem(s.cfg.Groups.Settle(name, body.Receipts, ack))
	}
	if err != nil {
		return groupProblem(err)
	}
	return noContent(w)
}
