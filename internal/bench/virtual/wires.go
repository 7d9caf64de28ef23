package virtual

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/wait"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/internal/sim"
)

const (
	memberlistPort = 7946
	firstAddress   = 10<<24 | 1
	socketBuffer   = 256
)

// wires carries memberlist's packets and streams over a sim.Network.
type wires struct {
	network sim.Network
	random  *rand.Rand
	ports   []atomic.Pointer[port]
	sent    atomic.Int64
	// instant makes streams take no time.
	instant atomic.Bool
}

// sharedRandom is a source that many goroutines may use.
type sharedRandom struct{}

func (sharedRandom) Uint64() uint64 { return rand.Uint64() }

func newWires(hosts int, network sim.Network) *wires {
	return &wires{network: network, random: rand.New(sharedRandom{}), ports: make([]atomic.Pointer[port], hosts)}
}

func address(host int) netip.AddrPort {
	ip := binary.BigEndian.AppendUint32(nil, uint32(firstAddress+host))
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(ip)), memberlistPort)
}

func hostAt(addr string) int {
	return int(binary.BigEndian.Uint32(netip.MustParseAddrPort(addr).Addr().AsSlice())) - firstAddress
}

func (w *wires) BytesSent() int64 { return w.sent.Load() }

// port is the memberlist.Transport of one run of one member.
type port struct {
	*wires
	host    int
	addr    *net.UDPAddr
	packets chan *memberlist.Packet
	streams chan net.Conn
	// closed says that the process is gone, and off that its host is too.
	closed, off atomic.Bool
}

func (w *wires) plugIn(host int) *port {
	p := &port{
		wires: w, host: host, addr: net.UDPAddrFromAddrPort(address(host)),
		packets: make(chan *memberlist.Packet, socketBuffer), streams: make(chan net.Conn, socketBuffer),
	}
	w.ports[host].Store(p)
	return p
}

func (p *port) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return p.addr.IP, p.addr.Port, nil
}
func (p *port) PacketCh() <-chan *memberlist.Packet { return p.packets }
func (p *port) StreamCh() <-chan net.Conn           { return p.streams }

func (p *port) Shutdown() error {
	p.closed.Store(true)
	return nil
}

func (p *port) WriteTo(payload []byte, addr string) (time.Time, error) {
	if p.closed.Load() {
		return time.Now(), net.ErrClosed
	}
	p.sent.Add(int64(len(payload) + sim.UDPHeader))
	host := hostAt(addr)
	if delay, arrives := p.network.Datagram(p.random, p.host, host, len(payload)); arrives {
		packet := &memberlist.Packet{Buf: slices.Clone(payload), From: p.addr, Timestamp: time.Now().Add(delay)}
		time.AfterFunc(delay, func() {
			if to := p.ports[host].Load(); to != nil {
				chans.Offer(to.packets, packet)
			}
		})
	}
	return time.Now(), nil
}

func (p *port) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	if p.closed.Load() {
		return nil, net.ErrClosed
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	to := p.ports[hostAt(addr)].Load()
	switch {
	case to == nil:
		return nil, syscall.ECONNREFUSED
	case !p.transmit(ctx, to, sim.TCPHeader, sim.SYNRetry) || !to.transmit(ctx, p, sim.TCPHeader, sim.SYNRetry):
		return nil, os.ErrDeadlineExceeded
	case to.closed.Load():
		return nil, syscall.ECONNREFUSED
	}
	ours, ourWire := net.Pipe()
	theirs, theirWire := net.Pipe()
	go p.relay(ourWire, to, theirWire)
	go to.relay(theirWire, p, ourWire)
	chans.Offer(to.streams, theirs)
	return ours, nil
}

// relay carries one direction of a stream.
func (p *port) relay(in net.Conn, to *port, out net.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	defer out.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := in.Read(buffer)
		bytes, acks := sim.StreamBytes(n) // with no payload, the FIN
		if !p.transmit(ctx, to, bytes, sim.SegmentRetry) {
			return
		}
		p.sent.Add(int64(acks))
		if err != nil {
			return
		}
		if _, err := out.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// transmit sends TCP packets, as the simulator does, until they arrive or ctx ends.
func (p *port) transmit(ctx context.Context, to *port, bytes int, retry time.Duration) bool {
	for ; !p.instant.Load(); bytes, retry = min(bytes, sim.SegmentSize), 2*retry {
		if p.off.Load() {
			return false
		}
		p.sent.Add(int64(bytes))
		delay, arrives := p.network.Segment(p.random, p.host, to.host)
		if arrives && !to.off.Load() {
			return wait.For(ctx, delay) == nil
		}
		if wait.For(ctx, retry) != nil {
			return false
		}
	}
	return true
}
