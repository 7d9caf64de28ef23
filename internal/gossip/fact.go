package gossip

import (
	"context"
	"net/netip"
)

// Fact names something short that an agent tells about itself. Asking takes one datagram
// each way, and so a small part of a call's work, but an answer cannot be counted on.
type Fact[Reply any] string

func (f Fact[Reply]) method() Method[struct{}, Reply] { return Method[struct{}, Reply](f) }

// Serve returns the service that tells the fact. The function must not block, or change anything.
func (f Fact[Reply]) Serve(read func() Reply) Service {
	service := f.method().Serve(func(context.Context, struct{}) (Reply, error) { return read(), nil })
	service.isFact = true
	return service
}

// Ask asks the agent with this name and address, once.
func (f Fact[Reply]) Ask(ctx context.Context, d *Driver, name string, addr netip.AddrPort) (Reply, error) {
	return f.method().send(ctx, d.transport.Ask, name, addr, struct{}{})
}
