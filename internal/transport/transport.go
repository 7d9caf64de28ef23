// Package transport carries packets between members: in sealed datagrams, and
// on mutually authenticated TLS streams. It knows nothing of what packets
// mean, and hands on none that is not authentic. No sending method blocks.
package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/swim"
)

// Handler receives what happens on the network, from many goroutines. It may block to slow a sender.
type Handler interface {
	Packet(from swim.Route, p *node.Packet)
	Knocked(addr netip.AddrPort, outcome swim.Dial)
	// StreamFailed reports that a stream could not be opened, and StreamClosed that an open one was lost.
	StreamFailed(addr netip.AddrPort, err error)
	StreamClosed(addr netip.AddrPort)
	// Rejected reports something received that was not authentic, or not a packet.
	Rejected(from netip.Addr, err error)
}

// Config describes a transport.
type Config struct {
	// Bind is where to listen. An invalid address means all interfaces, and port 0 any free port.
	Bind    netip.AddrPort
	Cluster string
	// Keys are the cluster's. The first seals, and any opens. SetKeys replaces them.
	Keys        [][]byte
	MaxDatagram int
}

// Transport is a member's two gossip sockets and its streams.
type Transport struct {
	config      Config
	handler     Handler
	udp         *net.UDPConn
	tcp         *net.TCPListener
	credentials atomic.Pointer[credentials]
	answer      Answerer
	marks       marks
	datagrams   chan outgoing
	knocks      chan struct{} // a slot for each knock under way

	answerQuestion Answerer
	questions      sync.Map // by mark, the channel that awaits each answer

	sent, received atomic.Uint64

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu         sync.Mutex
	streams    map[swim.Route]*stream
	watched    netip.AddrPort
	handshakes []net.Conn // inbound and not yet authenticated, oldest first
}

// Listen binds UDP and TCP on one port. Nothing is read until Start.
func Listen(config Config) (*Transport, error) {
	credentials, err := newCredentials(config.Keys, config.Cluster)
	if err != nil {
		return nil, err
	}
	t := &Transport{
		config:    config,
		datagrams: make(chan outgoing, maxQueuedDatagrams),
		knocks:    make(chan struct{}, maxKnocks),
		streams:   map[swim.Route]*stream{},
	}
	t.credentials.Store(credentials)
	if t.udp, t.tcp, err = ListenBoth(config.Bind); err != nil {
		return nil, err
	}
	// Both are capped by the kernel's limits, and it is enough to have asked.
	_ = t.udp.SetReadBuffer(socketBuffer)
	_ = t.udp.SetWriteBuffer(socketBuffer)
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t, nil
}

// ListenBoth binds one port for UDP and TCP. For port 0 it finds one that is free for both.
func ListenBoth(bind netip.AddrPort) (*net.UDPConn, *net.TCPListener, error) {
	const triesForAnyPort = 20
	for try := 1; ; try++ {
		tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(bind))
		if err != nil {
			return nil, nil, err
		}
		udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(bind.Addr(), addrOf(tcp.Addr()).Port())))
		if err == nil {
			return udp, tcp, nil
		}
		tcp.Close()
		if bind.Port() != 0 || try == triesForAnyPort || !errors.Is(err, syscall.EADDRINUSE) {
			return nil, nil, err
		}
	}
}

// Port returns the port that is bound.
func (t *Transport) Port() uint16 { return addrOf(t.tcp.Addr()).Port() }

// Start begins receiving.
func (t *Transport) Start(handler Handler) {
	t.handler = handler
	t.workers.Go(t.readDatagrams)
	t.workers.Go(t.writeDatagrams)
	t.workers.Go(t.accept)
}

// Close closes every socket, and returns once the handler will not be called again.
func (t *Transport) Close() {
	// The listener goes first, so that whoever sees a stream close finds the port refusing.
	t.tcp.Close()
	t.udp.Close()
	t.cancel()
	t.workers.Wait()
}

// Send sends a packet, or drops it if too many are waiting for the same way out.
func (t *Transport) Send(to swim.Route, p *node.Packet) {
	if to.Via == swim.Datagram {
		t.queue(outgoing{to: to.Addr, packet: p})
	} else if s := t.stream(to); s != nil {
		s.send(p)
	}
}

// Bytes returns the bytes of packets sent and received, without the network's headers.
func (t *Transport) Bytes() (sent, received uint64) { return t.sent.Load(), t.received.Load() }

func (t *Transport) dial(addr netip.AddrPort, timeout time.Duration) (net.Conn, error) {
	// Keep-alives only stop a firewall from forgetting the watched stream; probes find the failures.
	dialer := net.Dialer{Timeout: timeout, KeepAlive: 2 * time.Minute}
	if local := t.config.Bind.Addr(); local.IsValid() && !local.IsUnspecified() && local.Is4() == addr.Addr().Is4() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(local, 0))
	}
	conn, err := dialer.DialContext(t.ctx, "tcp", addr.String())
	if op := (*net.OpError)(nil); errors.As(err, &op) {
		return nil, fmt.Errorf("TCP: %w", op.Err)
	}
	return conn, err
}

func addrOf(addr net.Addr) netip.AddrPort { return unmap(addr.(*net.TCPAddr).AddrPort()) }

func unmap(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}
