package gossip

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/transport"
)

// Path is what a test found between this agent and another.
type Path struct {
	// Name is the other agent's, if it answered over TCP.
	Name string
	// TCP is why it did not. Then Out is only what was echoed, and the rest is unknown.
	TCP error
	// CallBack is why it could not reach this agent's advertised address over TCP, or empty.
	CallBack string
	Out, In  Datagrams
	// Skew is how far its clock is ahead, give or take SkewError.
	Skew, SkewError time.Duration
}

// Datagrams says which sizes arrived in one direction: the smallest, and the largest that this agent sends.
type Datagrams struct{ Small, Large bool }

type echoes struct {
	Small transport.Echo `cbor:"1,keyasint"`
	Large transport.Echo `cbor:"2,keyasint"`
}

// examination asks an agent to test the way back to the caller.
type examination struct {
	Name string         `cbor:"1,keyasint"`
	Addr netip.AddrPort `cbor:"2,keyasint"`
	Size int            `cbor:"3,keyasint"`
	Sent echoes         `cbor:"4,keyasint"`
}

type examined struct {
	HeardSmall bool   `cbor:"1,keyasint"`
	HeardLarge bool   `cbor:"2,keyasint"`
	Sent       echoes `cbor:"3,keyasint"`
	CallBack   string `cbor:"4,keyasint"`
}

type hello struct {
	Name     string `cbor:"1,keyasint"`
	UnixNano int64  `cbor:"2,keyasint"`
}

const (
	helloMethod   Method[struct{}, hello]       = "hello"
	examineMethod Method[examination, examined] = "examine"
)

// PathServices answer another agent's Examine.
func (d *Driver) PathServices() []Service {
	return []Service{d.helloService(), examineMethod.Serve(d.examineBack)}
}

func (d *Driver) helloService() Service {
	return helloMethod.Serve(func(context.Context, struct{}) (hello, error) {
		return hello{d.config.Name, time.Now().UnixNano()}, nil
	})
}

// Examine tests UDP and TCP to an address and back. Neither agent need have joined the other.
func (d *Driver) Examine(ctx context.Context, addr netip.AddrPort) (path Path) {
	sent := d.echo(ctx, addr, d.config.MaxDatagram)
	path.Out = Datagrams{sent.Small.Answered, sent.Large.Answered}
	start := time.Now()
	greeting, err := helloMethod.Call(ctx, d, "", addr, struct{}{})
	if err != nil {
		path.TCP = err
		return path
	}
	path.Name, path.SkewError = greeting.Name, time.Since(start)/2
	path.Skew = time.Unix(0, greeting.UnixNano).Sub(start.Add(path.SkewError))

	back, err := examineMethod.Call(ctx, d, greeting.Name, addr, examination{d.config.Name, d.addr, d.config.MaxDatagram, sent})
	if path.TCP = err; err == nil {
		path.CallBack, path.Out = back.CallBack, Datagrams{back.HeardSmall, back.HeardLarge}
		path.In = Datagrams{d.transport.Heard(back.Sent.Small.Mark), d.transport.Heard(back.Sent.Large.Mark)}
	}
	return path
}

func (d *Driver) examineBack(ctx context.Context, e examination) (examined, error) {
	found := examined{HeardSmall: d.transport.Heard(e.Sent.Small.Mark), HeardLarge: d.transport.Heard(e.Sent.Large.Mark)}
	found.Sent = d.echo(ctx, e.Addr, e.Size)
	if _, err := helloMethod.Call(ctx, d, e.Name, e.Addr, struct{}{}); err != nil {
		found.CallBack = err.Error()
	}
	return found, nil
}

func (d *Driver) echo(ctx context.Context, addr netip.AddrPort, size int) (sent echoes) {
	var both sync.WaitGroup
	both.Go(func() { sent.Small = d.transport.Echo(ctx, addr, 0) })
	both.Go(func() { sent.Large = d.transport.Echo(ctx, addr, size) })
	both.Wait()
	return sent
}

// LookUpSeeds resolves the seeds now. It returns their addresses but this agent's, and an error for each that has none.
func (d *Driver) LookUpSeeds(ctx context.Context) ([]netip.AddrPort, []error) {
	var names []string
	d.call(func() { names = d.seeds.names })
	addrs, failures := resolve(ctx, names)
	return slices.DeleteFunc(addrs, func(addr netip.AddrPort) bool { return addr == d.addr }), failures
}
