package httpapi

import (
	"net/http"

	"github.com/swimd/swimd/httpapi/api"
)

// maxReceiptsBody has room for the most receipts, however they are laid out.
const maxReceiptsBody = 2 << 20

func (s *Server) ack(w http.ResponseWriter, r *http.Request, _ query) error {
	return s.settle(w, r, true)
}

func (s *Server) nack(w http.ResponseWriter, r *http.Request, _ query) error {
	return s.settle(w, r, false)
}

func (s *Server) settle(w http.ResponseWriter, r *http.Request, ack bool) error {
	var body api.Receipts
	err := s.withBody(w, r, "body", maxReceiptsBody, func(data []byte) (err error) {
		body, err = parseJSON[api.Receipts](data)
		return err
	})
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
		err = s.cfg.Groups.Settle(name, body.Receipts, ack)
	}
	if err != nil {
		return groupProblem(err)
	}
	return noContent(w)
}
