package transport

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// end is a transport on loopback, and what its handler has heard.
type end struct {
	*Transport
	addr  netip.AddrPort
	heard chan string
}

func (e end) Packet(swim.Route, *node.Packet)    { e.heard <- "packet" }
func (e end) Knocked(netip.AddrPort, swim.Dial)  {}
func (e end) StreamFailed(netip.AddrPort, error) { e.heard <- "failed" }
func (e end) StreamClosed(netip.AddrPort)        { e.heard <- "closed" }
func (e end) Rejected(netip.Addr, error)         {}

func newEnd(t *testing.T, keys ...[]byte) end {
	loopback := netip.MustParseAddr("127.0.0.1")
	transport, err := Listen(Config{Bind: netip.AddrPortFrom(loopback, 0), Keys: keys, MaxDatagram: wire.DefaultDatagram})
	if err != nil {
		t.Fatal(err)
	}
	e := end{transport, netip.AddrPortFrom(loopback, transport.Port()), make(chan string, 16)}
	e.Answer(func(_ context.Context, request []byte) []byte { return bytes.ToUpper(request) })
	e.AnswerQuestions(func(_ context.Context, request []byte) []byte { return bytes.Repeat(request, 2) })
	e.Start(e)
	t.Cleanup(e.Close)
	return e
}

func (e end) want(t *testing.T, what string) {
	t.Helper()
	select {
	case got := <-e.heard:
		if got != what {
			t.Fatalf("heard %q, want %q", got, what)
		}
	case <-time.After(30 * time.Second):
		t.Fatalf("never heard %q", what)
	}
}

func TestRemovingAKeyClosesTheConnectionsMadeUnderIt(t *testing.T) {
	old, fresh := bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32)
	outcast, member := newEnd(t, old, fresh), newEnd(t, old)
	route := swim.Route{Addr: member.addr, Via: swim.Stream}
	outcast.Watch(member.addr)
	for _, keys := range [][][]byte{{old, fresh}, {fresh, old}} {
		outcast.Send(route, &node.Packet{From: 1})
		member.want(t, "packet")
		if err := member.SetKeys(keys); err != nil {
			t.Fatal(err)
		}
	}
	if reply, err := outcast.Call(t.Context(), member.addr, []byte("hi")); string(reply) != "HI" || len(outcast.heard) > 0 {
		t.Fatalf("with both keys installed: %q, %v, and %d reports", reply, err, len(outcast.heard))
	}

	if err := member.SetKeys([][]byte{fresh}); err != nil {
		t.Fatal(err)
	}
	outcast.want(t, "closed")
	if _, err := outcast.Call(t.Context(), member.addr, []byte("hi")); !errors.Is(err, wire.ErrNotOurs) {
		t.Errorf("a call under the removed key: %v", err)
	}
}
