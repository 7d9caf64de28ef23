package gossip

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/transport"
)

// Method names a kind of request between agents, and fixes the types of the request and its reply.
// Calls go straight to one member over TCP, and never pass through the protocol's goroutine.
type Method[Request, Reply any] string

type callRequest struct {
	Method string `cbor:"1,keyasint"`
	// To, if set, keeps a request from whoever has since taken that member's address.
	To   string          `cbor:"2,keyasint,omitempty"`
	Body cbor.RawMessage `cbor:"3,keyasint"`
}

type callReply struct {
	Body    cbor.RawMessage `cbor:"1,keyasint,omitempty"`
	Refusal string          `cbor:"2,keyasint,omitempty"`
}

// Refusal is an error that the called agent gave, as opposed to a failure to reach it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Service answers one method. See Method.Serve.
type Service struct {
	method string
	answer func(ctx context.Context, body []byte) ([]byte, error)
	isFact bool
}

// Serve returns the service that answers the method with a function.
func (m Method[Request, Reply]) Serve(answer func(context.Context, Request) (Reply, error)) Service {
	return Service{method: string(m), answer: func(ctx context.Context, body []byte) ([]byte, error) {
		var request Request
		if err := cbor.Unmarshal(body, &request); err != nil {
			return nil, err
		}
		reply, err := answer(ctx, request)
		if err != nil {
			return nil, err
		}
		return cbor.Marshal(reply)
	}}
}

// Call asks the agent at an address, which must have this name unless that is empty.
func (m Method[Request, Reply]) Call(ctx context.Context, d *Driver, name string, addr netip.AddrPort, request Request) (Reply, error) {
	return m.send(ctx, d.transport.Call, name, addr, request)
}

// carrier takes a request to an address, and returns the reply.
type carrier func(context.Context, netip.AddrPort, []byte) ([]byte, error)

func (m Method[Request, Reply]) send(ctx context.Context, carry carrier, name string, addr netip.AddrPort, request Request) (reply Reply, err error) {
	body, err := cbor.Marshal(request)
	if err == nil {
		body, err = cbor.Marshal(callRequest{string(m), name, body})
	}
	if err == nil {
		body, err = carry(ctx, addr, body)
	}
	if err != nil {
		return reply, err
	}
	return m.readReply(body)
}

func (Method[Request, Reply]) readReply(data []byte) (reply Reply, _ error) {
	var answer callReply
	if err := cbor.Unmarshal(data, &answer); err != nil {
		return reply, err
	}
	if answer.Refusal != "" {
		return reply, Refusal(answer.Refusal)
	}
	err := cbor.Unmarshal(answer.Body, &reply)
	return reply, err
}

// Serve answers other agents' calls with these services. It must be called before Run.
func (d *Driver) Serve(services ...Service) {
	d.transport.Answer(func(ctx context.Context, data []byte) []byte { return d.answer(ctx, services, data) })
	facts := slices.DeleteFunc(slices.Clone(services), func(s Service) bool { return !s.isFact })
	d.transport.AnswerQuestions(func(ctx context.Context, data []byte) []byte { return d.answer(ctx, facts, data) })
}

func (d *Driver) answer(ctx context.Context, services []Service, data []byte) []byte {
	var reply callReply
	var err error
	if reply.Body, err = d.dispatch(ctx, services, data); err != nil {
		reply.Refusal = err.Error()
	}
	data, _ = cbor.Marshal(reply) // its body has just been encoded
	return data
}

func (d *Driver) dispatch(ctx context.Context, services []Service, data []byte) ([]byte, error) {
	var request callRequest
	if err := cbor.Unmarshal(data, &request); err != nil {
		return nil, errors.New("it cannot read the request")
	}
	if request.To != "" && request.To != d.config.Name {
		return nil, fmt.Errorf("the agent at that address is %s", d.config.Name)
	}
	for _, service := range services {
		if service.method == request.Method {
			return service.answer(ctx, request.Body)
		}
	}
	return nil, transport.ErrNoCalls
}

// SetKeys replaces the cluster's keys in one step, and closes the connections made under any that is gone.
func (d *Driver) SetKeys(keys [][]byte) error { return d.transport.SetKeys(keys) }

// Turn returns once the protocol's goroutine has gone round its loop. It never returns if that is stuck.
func (d *Driver) Turn() { d.call(func() {}) }
