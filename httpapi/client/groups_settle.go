package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/wait"
)

// outbox holds the receipts that finished while a request was in flight. The next one carries them all.
type outbox struct {
	mu          sync.Mutex
	acks, nacks []string
	sending     bool
}

func (s *subscription) settle(receipt string, handled bool) {
	o := &s.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	if handled {
		o.acks = append(o.acks, receipt)
	} else {
		o.nacks = append(o.nacks, receipt)
	}
	if !o.sending {
		o.sending = true
		s.settling.Go(func() {
			for acks, nacks := o.take(); len(acks)+len(nacks) > 0; acks, nacks = o.take() {
				s.send(s.client.Ack, acks)
				s.send(s.client.Nack, nacks)
			}
		})
	}
}

func (o *outbox) take() (acks, nacks []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	acks, nacks, o.acks, o.nacks = o.acks, o.nacks, nil, nil
	o.sending = len(acks)+len(nacks) > 0
	return acks, nacks
}

// send tries at least once even if the stream is over, since the agent may not have put the items back yet.
func (s *subscription) send(request func(context.Context, string, ...string) error, receipts []string) {
	for batch := range slices.Chunk(receipts, api.MaxReceipts) {
		err := s.insist(func() error { return request(context.WithoutCancel(s.open), s.group, batch...) })
		// A stale receipt needs nothing done: its item comes again, here or elsewhere.
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status != http.StatusConflict && s.open.Err() == nil {
			s.fail(fmt.Errorf("cannot settle what was handled: %w", err))
		}
	}
}

// insist repeats a request until it is done or refused, or the stream is over.
func (s *subscription) insist(request func() error) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if err := request(); err == nil || refused(err) || wait.For(s.open, pause) != nil {
			return err
		}
	}
}
