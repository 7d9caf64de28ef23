//go:build e2e

package e2e

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/swimd/swimd/internal/testbed"
)

// The other tests would pass too easily on a testbed whose faults did nothing.
func TestTestbedDropsRewritesAndCountsDatagrams(t *testing.T) {
	t.Parallel()
	l := newLAN(t, 2)
	from, to := l.Hosts[0], l.Hosts[1]
	l.must(from.RewriteSourcePorts())
	var sockets [2]*net.UDPConn
	for i, host := range l.Hosts {
		l.must(host.Do(func() (err error) {
			sockets[i], err = net.ListenUDP("udp4", &net.UDPAddr{Port: 7950})
			return err
		}))
		defer sockets[i].Close()
	}
	var wantSent int64
	send := func(size int, faults ...testbed.Fault) {
		l.apply(faults...)
		_, err := sockets[0].WriteToUDPAddrPort(make([]byte, size), netip.MustParseAddrPort(gossipAddr(to)))
		l.must(err)
		wantSent += int64(size + 14 + 20 + 8)
	}
	send(1, testbed.Cut(from))
	send(2, testbed.Cut(to))
	send(3, testbed.Partition(l.Hosts[1:], l.Hosts[:1]))
	send(4, testbed.Loss(100))
	send(5, testbed.Block(testbed.UDP, l.Hosts[:1], l.Hosts[1:]))
	send(101, testbed.DropLarge(100))
	send(100, testbed.DropLarge(100), testbed.Block(testbed.UDP, l.Hosts[1:], l.Hosts[:1]), testbed.Block(testbed.TCP, l.Hosts, l.Hosts))

	l.must(sockets[1].SetReadDeadline(time.Now().Add(time.Minute)))
	size, source, err := sockets[1].ReadFromUDPAddrPort(make([]byte, 200))
	if err != nil || size != 100 || source.Port() <= 40000 {
		t.Errorf("first came %d bytes from %v (%v); want 100, from a rewritten port", size, source, err)
	}
	if sent, err := l.BytesSent(); err != nil || sent[0] != wantSent || sent[1] != 0 {
		t.Errorf("the hosts sent %v (%v); want %d and 0", sent, err, wantSent)
	}
}
